#include "common/client/partition_io.h"

#include "common/client/committed_filter.h"
#include "common/client/offsets.h"
#include "common/protocol/messages/produce.h"
#include "common/records/batch_builder.h"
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
  throw Refusal(code, fmt::format("{} {} on {}", action, to_string(partition), cluster.alias()));
}

}  // namespace

Task<protocol::FetchResponse::Partition> fetch_once(Cluster& cluster, TopicPartition partition, Offset from,
                                                    protocol::IsolationLevel isolation,
                                                    FetchOptions options) {
  protocol::FetchRequest request{.max_bytes = options.bytes, .isolation_level = isolation};
  request.topics.push_back(
      {.topic = partition.topic,
       .topic_id = options.topic_id,
       .partitions = {
           {.partition = partition.partition, .fetch_offset = from, .partition_max_bytes = options.bytes}}});
  const CallOptions versions{.highest = options.topic_id.known() ? protocol::never : last_fetch_by_name};
  auto response = co_await call_leader(cluster, partition, request, versions);
  check(cluster, response.error_code, "reading", partition);
  // A broker that throttles a fetch answers with no partitions.
  if (response.responses.empty() || response.responses.front().partitions.empty()) {
    check(cluster, ErrorCode::throttling_quota_exceeded, "reading", partition);
  }
  auto& answer = response.responses.front().partitions.front();
  check(cluster, answer.error_code, "reading", partition);
  co_return std::move(answer);
}

Task<Offset> read_to_end(Cluster& cluster, TopicPartition partition, Offset from,
                         std::function<void(const records::Record&)> visit) {
  // A new leader's high watermark may be behind. A fetch hides that, but listing offsets refuses.
  const Offset end = co_await list_offset(cluster, partition, protocol::latest_timestamp);
  if (!from.known()) from = co_await list_offset(cluster, partition, protocol::earliest_timestamp);
  if (from > end) check(cluster, ErrorCode::offset_out_of_range, "reading", partition);
  while (from < end) {
    const auto fetched =
        co_await fetch_once(cluster, partition, from, protocol::IsolationLevel::read_committed);
    const Offset asked = from;
    CommittedFilter committed{fetched};
    records::BatchSplitter splitter{fetched.records.bytes};
    while (const auto batch = splitter.next()) {
      if (!batch->crc_matches()) check(cluster, ErrorCode::corrupt_message, "reading", partition);
      from = std::max(from, batch->header().end_offset());
      if (!committed.delivers(*batch)) continue;
      records::RecordReader reader{*batch};
      while (const records::Record* record = reader.next()) {
        if (record->offset >= asked) visit(*record);
      }
    }
    if (splitter.at_old_format())
      check(cluster, ErrorCode::unsupported_for_message_format, "reading", partition);
    if (from > asked) continue;
    // An open transaction hides the rest, and what it hides may matter.
    if (fetched.last_stable_offset < end)
      check(cluster, ErrorCode::offset_not_available, "reading", partition);
    from = end;
  }
  co_return from;
}

records::Batch take_batch(std::span<const Message>& messages, const records::BatchHeader& header) {
  const Timestamp now = wall_now();
  records::BatchBuilder builder{header};
  for (; !messages.empty() && builder.unpacked_size() < batch_bytes; messages = messages.subspan(1)) {
    const Message& message = messages.front();
    builder.add({.timestamp = now, .key = message.key, .value = message.value, .headers = message.headers});
  }
  return builder.finish();
}

Task<Offset> produce(Cluster& cluster, TopicPartition partition, records::Batch batch,
                     std::optional<std::string> transactional_id) {
  protocol::ProduceRequest request{
      .transactional_id = std::move(transactional_id),
      .acks = -1,
      .timeout_ms = static_cast<std::int32_t>(cluster.settings().request_timeout.count())};
  request.topic_data.push_back({partition.topic, {{partition.partition, {batch.bytes()}}}});
  const CallOptions options{.highest = last_produce_in_fixed_epoch};
  const auto response = co_await call_leader(cluster, partition, request, options);
  if (response.responses.empty() || response.responses.front().partition_responses.empty()) {
    throw Malformed("site {} answered a write with no result", cluster.alias());
  }
  const auto& answer = response.responses.front().partition_responses.front();
  check(cluster, answer.error_code, "writing to", partition);
  co_return answer.base_offset;
}

Task<> append(Cluster& cluster, TopicPartition partition, std::span<const Message> messages) {
  while (!messages.empty()) {
    const records::Batch batch = take_batch(messages);
    co_await produce(cluster, partition, batch);
  }
}

}  // namespace twinlog::client
