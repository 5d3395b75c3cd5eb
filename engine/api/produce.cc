// Produce v3-v12. Each partition succeeds or fails by itself. From v12 it joins its transaction unasked.
// Unlike Kafka, it renumbers plain records whose offsets are wrong, and limits what a batch unpacks to.

#include "common/protocol/messages/produce.h"

#include <algorithm>

#include "common/io/loop.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"
#include "engine/replica/validation.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {
namespace {
namespace produce_api {

using protocol::ProduceRequest;
using protocol::ProduceResponse;

constexpr protocol::Version zstd_since = 7;
constexpr protocol::Version storage_error_since = 4;
constexpr protocol::Version abortable_since = 11;
constexpr protocol::Version joins_transaction_since = 12;
// Checking more than this would hold up the loop's other clients.
constexpr std::size_t inline_unpacked_limit = std::size_t{4} << 20;
// Handing a smaller batch to another core costs more than checking it.
constexpr std::size_t smallest_shared_batch = 8 << 10;
constexpr std::size_t checks_at_once = 16;

// Lets the loop's other clients be served during a long request.
class TimeSlice {
 public:
  [[nodiscard]] bool is_over() const { return steady_now() - began_ > Duration{5}; }
  Task<> await_next() {
    co_await io::yield();
    began_ = steady_now();
  }

 private:
  Instant began_ = steady_now();
};

// One partition's part of the request.
struct Write {
  TopicPartition name;
  Bytes records;
  Target target;
  std::optional<CheckedBatch> validated;
  Appended appended;
  ProduceResponse::Partition result;

  void refuse(BatchError refusal) {
    result.error_code = refusal.error;
    if (!refusal.reason.empty()) result.error_message = std::move(refusal.reason);
    for (auto& fault : refusal.records)
      result.record_errors.push_back({fault.index, std::move(fault.reason)});
  }
};

// As in Kafka, a partition that is listed twice counts once, with its last batch.
std::vector<Write> list_writes(const ProduceRequest& request, const RequestContext& context) {
  std::vector<Write> writes;
  std::map<std::pair<std::string_view, std::int32_t>, std::size_t> places;
  for (const auto& topic : request.topic_data) {
    const bool allowed = context.may_on_topic(AclOperation::write, topic.name);
    for (const auto& part : topic.partition_data) {
      const auto [place, is_new] = places.try_emplace({topic.name, part.index}, writes.size());
      if (is_new) {
        const TopicPartition name{topic.name, part.index};
        writes.push_back(
            {.name = name, .target = look_up(context, allowed, name), .result = {.index = part.index}});
      }
      writes[place->second].records = part.records.bytes;
    }
  }
  return writes;
}

bool is_transactional(const Write& write) {
  const CheckedBatch checked = single_batch(write.records, true);
  const auto* batch = std::get_if<records::Batch>(&checked);
  return batch != nullptr && batch->header().transactional;
}

CheckedBatch check_request(const Write& write, const ProduceRequest& request, const RequestContext& context) {
  if (write.target.error != ErrorCode::none) return BatchError{write.target.error};
  CheckedBatch checked = single_batch(write.records, context.version >= zstd_since);
  if (std::holds_alternative<BatchError>(checked)) return checked;
  if (request.acks < -1 || request.acks > 1) return BatchError{ErrorCode::invalid_required_acks};
  if (is_internal_topic(write.name.topic)) {
    return BatchError{ErrorCode::invalid_topic_exception, "Only the broker writes to an internal topic."};
  }
  return checked;
}

// Nothing if the batch needs more work than the loop can spare.
std::optional<CheckedBatch> validate_quickly(const records::Batch& batch, const TopicConfig& config) {
  const records::Codec codec = batch.header().codec;
  if (batch.bytes().size() > inline_unpacked_limit || config.compression.value_or(codec) != codec ||
      batch.header().log_append_time) {
    return std::nullopt;
  }
  CheckedBatch checked = validate(batch, config, wall_now(), inline_unpacked_limit);
  const auto* refusal = std::get_if<BatchError>(&checked);
  if (refusal != nullptr && refusal->error == ErrorCode::unknown_server_error) return std::nullopt;
  return checked;
}

// What this leaves undone, such as after a failure, falls to validate_off_the_loop().
Task<> validate_shared(Write& write, records::Batch batch, TopicConfig config) {
  const std::function<void()> work = [&] { write.validated = validate_quickly(batch, config); };
  try {
    co_await io::compute(work);
  } catch (const std::exception&) {
    write.validated.reset();
  }
}

// Together, so that even one connection can use several cores.
Task<> validate_large_batches(std::vector<Write>& writes, const ProduceRequest& request,
                              const RequestContext& context, TimeSlice& slice) {
  io::Scope checks;
  std::size_t count = 0;
  for (Write& write : writes) {
    if (write.records.size() < smallest_shared_batch) continue;
    if (slice.is_over()) co_await slice.await_next();
    CheckedBatch checked = check_request(write, request, context);
    if (auto* batch = std::get_if<records::Batch>(&checked))
      checks.spawn(validate_shared(write, std::move(*batch), write.target.partition->spec().config));
    if (++count % checks_at_once == 0) co_await checks.join();
  }
  co_await checks.join();
}

Task<CheckedBatch> validate_off_the_loop(records::Batch batch, TopicConfig config) {
  std::optional<CheckedBatch> checked;
  const std::function<void()> work = [&] {
    const auto limit = std::max(unpacked_batch_limit, static_cast<std::size_t>(config.max_message_bytes));
    checked = validate(batch, config, wall_now(), limit);
  };
  co_await io::offload(work, io::Pool::computing);
  co_return std::move(*checked);
}

// The coordinator's error, as an error that producers expect of Produce.
BatchError explain(ErrorCode error, const RequestContext& context) {
  switch (error) {
    case ErrorCode::producer_fenced: return {ErrorCode::invalid_producer_epoch};
    case ErrorCode::transaction_abortable:
      return {context.version >= abortable_since ? error : ErrorCode::invalid_txn_state,
              "The partition was not added to the transaction."};
    case ErrorCode::concurrent_transactions:
    case ErrorCode::coordinator_load_in_progress:
    case ErrorCode::coordinator_not_available:
      return {ErrorCode::not_enough_replicas,
              fmt::format("The transaction could not be checked: {}.", name(error))};
    default: return {error};
  }
}

void append(Write& write, records::Batch batch, SequenceRule rule) {
  Partition& partition = *write.target.partition;
  const bool log_append_time = batch.header().log_append_time;
  const Appended appended = partition.append(std::move(batch), rule, wall_now());
  write.result.error_code = appended.error;
  write.result.base_offset = appended.base_offset;
  if (log_append_time || appended.is_duplicate) write.result.log_append_time_ms = appended.max_timestamp;
  write.appended = appended;
}

Task<> perform(Write& write, const ProduceRequest& request, const RequestContext& context) {
  CheckedBatch checked = check_request(write, request, context);
  if (const auto* received = std::get_if<records::Batch>(&checked)) {
    const TopicConfig& config = write.target.partition->spec().config;
    write.result.log_start_offset = write.target.partition->start_offset();
    std::optional<CheckedBatch>& validated = write.validated;
    if (write.records.size() < smallest_shared_batch) validated = validate_quickly(*received, config);
    if (!validated) validated = co_await validate_off_the_loop(*received, config);
    checked = std::move(*validated);
  }
  if (auto* refusal = std::get_if<BatchError>(&checked)) {
    write.refuse(std::move(*refusal));
    co_return;
  }
  auto& batch = std::get<records::Batch>(checked);
  const bool joins = batch.header().transactional && context.version >= joins_transaction_since;
  if (batch.header().transactional) {
    const Producer producer{batch.header().producer.id, batch.header().producer.epoch};
    const ErrorCode error = co_await context.broker.transactions->verify_write(*request.transactional_id,
                                                                               producer, write.name, joins);
    if (error != ErrorCode::none) {
      write.refuse(explain(error, context));
      co_return;
    }
  }
  append(write, std::move(batch), joins ? SequenceRule::zero_start : SequenceRule::any_start);
}

std::optional<ProduceResponse> respond(std::vector<Write>& writes, const ProduceRequest& request,
                                       const RequestContext& context) {
  ProduceResponse response;
  for (Write& write : writes) {
    ErrorCode& error = write.result.error_code;
    if (request.acks == 0 && error != ErrorCode::none) {
      // Closing the connection is the only way to tell a producer that waits for no response.
      throw Error("a write to {} with acks=0 was refused with {}", to_string(write.name), name(error));
    }
    if (error == ErrorCode::kafka_storage_error && context.version < storage_error_since) {
      error = ErrorCode::not_leader_or_follower;
    }
    if (response.responses.empty() || response.responses.back().name != write.name.topic) {
      response.responses.push_back({.name = std::move(write.name.topic)});
    }
    response.responses.back().partition_responses.push_back(std::move(write.result));
  }
  if (request.acks == 0) return std::nullopt;
  return response;
}

Task<std::optional<ProduceResponse>> handle(const ProduceRequest& request, const RequestContext& context) {
  check_request_limits(request.topic_data, &ProduceRequest::Topic::name,
                       &ProduceRequest::Topic::partition_data);
  std::vector<Write> writes = list_writes(request, context);
  context.bytes_produced = 0;
  for (const Write& write : writes) *context.bytes_produced += std::ssize(write.records);
  const bool may_transact =
      request.transactional_id && context.may_on_transaction(AclOperation::write, *request.transactional_id);
  if (!may_transact && std::ranges::any_of(writes, is_transactional)) {
    for (Write& write : writes) write.target = {ErrorCode::transactional_id_authorization_failed};
  }

  const Instant start = steady_now();
  const Instant deadline = start + Duration{request.timeout_ms};
  TimeSlice slice;
  co_await validate_large_batches(writes, request, context, slice);
  for (Write& write : writes) {
    if (slice.is_over()) co_await slice.await_next();
    co_await perform(write, request, context);
  }
  // acks=1 waits for the followers too, long enough for a dead one to be fenced, but never until it times
  // out. acks=0 waits only for a flush.
  const Instant leader_deadline = start + std::min(Duration{request.timeout_ms / 2},
                                                   2 * context.metadata.config().cluster.session_timeout);
  for (Write& write : writes) {
    if (write.result.error_code != ErrorCode::none) continue;
    if (request.acks == 0 && write.target.partition->spec().registration.replicas.size() > 1) continue;
    if (request.acks == 1) {
      write.result.error_code =
          co_await write.target.partition->stored_on_leader(write.appended, leader_deadline);
    } else {
      write.result.error_code = co_await write.target.partition->committed(write.appended, deadline);
    }
  }
  co_return respond(writes, request, context);
}

}  // namespace produce_api
}  // namespace

Handler produce_handler() { return make_handler(&produce_api::handle); }

}  // namespace twinlog::engine
