#include "common/client/partition_io.h"

#include "common/base/retry.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "common/protocol/messages/produce.h"
#include "common/records/batch_builder.h"
#include "common/records/old_messages.h"
#include "common/records/record_reader.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

constexpr std::size_t batch_bytes = std::size_t{256} << 10;  // Well below Kafka's default limit of 1 MB.

template <class Request>
Task<typename Request::Response> call_leader(Cluster& cluster, const TopicPartition& partition,
                                             const Request& request, CallOptions options) {
  try {
    const BrokerId leader = co_await cluster.leader_of(partition);
    const auto connection = co_await cluster.broker(leader);
    co_return co_await connection->call(request, options);
  } catch (const Error&) {
    cluster.forget_leaders(partition.topic);
    throw;
  }
}

void check(Cluster& cluster, ErrorCode code, std::string_view action, const TopicPartition& partition) {
  if (code == ErrorCode::none) return;
  cluster.forget_leaders(partition.topic);
  throw kafka_error(code, fmt::format("{} {} on {}", action, to_string(partition), cluster.alias()));
}

// A broker that throttles a fetch responds with no partitions, which gives no records and no end.
Task<protocol::FetchResponse::Partition> send_fetch(Cluster& cluster, const TopicPartition& partition,
                                                    const protocol::ConsumerFetchRequest& request) {
  const CallOptions options{
      .broker_wait = Duration{request.max_wait_ms},
      .highest = request.topics.front().topic_id.known() ? protocol::never : last_fetch_by_name};
  auto response = co_await call_leader(cluster, partition, request, options);
  check(cluster, response.error_code, "reading", partition);
  protocol::FetchResponse::Partition fetched;
  if (!response.responses.empty() && !response.responses.front().partitions.empty())
    fetched = std::move(response.responses.front().partitions.front());
  check(cluster, fetched.error_code, "reading", partition);
  co_return fetched;
}

}  // namespace

Offset readable_end(const protocol::FetchResponse::Partition& fetched, protocol::IsolationLevel isolation) {
  // A broker without transactions has no last stable offset.
  const bool stops_early =
      isolation == protocol::IsolationLevel::read_committed && fetched.last_stable_offset.known();
  return stops_early ? fetched.last_stable_offset : fetched.high_watermark;
}

std::string explain_empty_fetch(Offset from, Offset end) {
  return fmt::format(
      "fetches at offset {} bring no records, although the log's end is {}; if the topic has tiered storage, "
      "raise remote.fetch.max.wait.ms on its brokers, and otherwise check the client's quota",
      from.value, end.known() ? std::to_string(end.value) : "unknown");
}

Task<protocol::FetchResponse::Partition> fetch_once(Cluster& cluster, TopicPartition partition, Offset from,
                                                    protocol::IsolationLevel isolation,
                                                    FetchOptions options) {
  constexpr Duration longest_pause{500};
  protocol::ConsumerFetchRequest request{
      {.max_wait_ms = remote_read_wait_ms, .max_bytes = options.bytes, .isolation_level = isolation}};
  request.topics.push_back(
      {.topic = partition.topic,
       .topic_id = options.topic_id,
       .partitions = {
           {.partition = partition.partition, .fetch_offset = from, .partition_max_bytes = options.bytes}}});
  const Instant deadline = steady_now() + cluster.settings().request_timeout;
  for (Retry retry{Duration{5}};;) {
    auto fetched = co_await send_fetch(cluster, partition, request);
    Bytes& bytes = fetched.records.bytes;
    bytes = records::without_old_messages(bytes, from, static_cast<std::size_t>(options.bytes));
    const Offset end = readable_end(fetched, isolation);
    if (records::begins_with_whole_entry(bytes.view()) || (end.known() && from >= end)) co_return fetched;
    if (steady_now() >= deadline)
      throw Error(ErrorKind::retriable, "reading {} on {}: {}", to_string(partition), cluster.alias(),
                  explain_empty_fetch(from, end));
    co_await io::sleep_for(retry.failed(steady_now(), longest_pause));
    const Duration left = std::chrono::ceil<Duration>(deadline - steady_now());
    request.max_wait_ms = std::max(static_cast<std::int32_t>(left.count()), remote_read_wait_ms);
  }
}

Task<Offset> read_to_end(Cluster& cluster, TopicPartition partition, Offset from,
                         std::function<void(const records::Record&)> visit) {
  const std::function<bool(const records::Record&)> visit_all = [&](const records::Record& record) {
    visit(record);
    return true;
  };
  while (true) {
    // A new leader's high watermark may be behind. A fetch hides that, but listing offsets refuses.
    const Offset end = co_await list_offset(cluster, partition, protocol::latest_timestamp);
    if (!from.known()) from = co_await list_offset(cluster, partition, protocol::earliest_timestamp);
    if (from > end) check(cluster, ErrorCode::offset_out_of_range, "reading", partition);
    PartitionReader reader{cluster, partition, from, end, {.fails_fast = true}};
    co_await reader.visit_records(visit_all);
    // An open transaction hides the rest, and what it hides may matter.
    if (reader.is_held_back()) check(cluster, ErrorCode::offset_not_available, "reading", partition);
    if (reader.position() == end) co_return end;
    // The cleaner has removed the last records meanwhile, so their keys have values past that end.
    from = end;
  }
}

records::Batch take_batch(std::span<const Message>& messages, const records::BatchHeader& header) {
  const Timestamp now = wall_now();
  records::BatchBuilder builder{header};
  for (; !messages.empty() && builder.unpacked_size() < batch_bytes; messages = messages.subspan(1)) {
    const Message& message = messages.front();
    records::Record record{.timestamp = now, .key = message.key, .value = message.value};
    for (const auto& [key, value] : message.headers) record.headers.push_back({key, value});
    builder.add(record);
  }
  return builder.finish();
}

Task<Offset> produce(Cluster& cluster, TopicPartition partition, records::Batch batch,
                     std::optional<std::string> transactional_id) {
  protocol::ProduceRequest request{
      .transactional_id = std::move(transactional_id), .acks = -1, .timeout_ms = cluster.timeout_ms()};
  request.topic_data.push_back({partition.topic, {{partition.partition, {batch.bytes()}}}});
  const CallOptions options{.highest = last_produce_in_fixed_epoch};
  const auto response = co_await call_leader(cluster, partition, request, options);
  if (response.responses.empty() || response.responses.front().partition_responses.empty()) {
    throw Error(ErrorKind::malformed, "site {} gave no result for a write", cluster.alias());
  }
  const auto& result = response.responses.front().partition_responses.front();
  check(cluster, result.error_code, "writing to", partition);
  if (!result.base_offset.known())
    throw Error(ErrorKind::retriable, "site {} accepted a write to {} and gave no offset", cluster.alias(),
                to_string(partition));
  co_return result.base_offset;
}

Task<> append(Cluster& cluster, TopicPartition partition, std::span<const Message> messages) {
  while (!messages.empty()) {
    const records::Batch batch = take_batch(messages);
    co_await produce(cluster, partition, batch);
  }
}

}  // namespace twinlog::client
