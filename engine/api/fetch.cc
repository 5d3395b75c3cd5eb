// Fetch v4-v17, with sessions from v7 and topic ids from v13. Unlike Kafka, it never ends a partition's
// records with part of a batch, and it returns CORRUPT_MESSAGE rather than serve a damaged one.

#include "common/io/event.h"
#include "engine/api/broker.h"
#include "engine/api/fetch_sessions.h"
#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/nodes.h"
#include "engine/api/request_limits.h"
#include "engine/cluster/control_plane.h"
#include "engine/replica/cold_reads.h"
#include "engine/replica/follower.h"
#include "engine/replica/partitions.h"
#include "engine/replica/wire_records.h"

namespace twinlog::engine {
namespace {
namespace fetch_api {

using protocol::FetchRequest;
using protocol::FetchResponse;
using protocol::IsolationLevel;

constexpr protocol::Version storage_error_since = 6;
constexpr protocol::Version zstd_since = 10;
constexpr protocol::Version topic_ids_since = 13;
constexpr Duration disconnect_check_interval{1000};

// One partition's part of the request.
struct Read {
  FetchSession::Wanted wanted;
  Target target;
  Fetched fetched;
  EpochEnd divergence;  // Known if the reader holds records that this log does not.
  bool is_on_follower = false;
  BrokerId preferred_replica;  // Known if the consumer is sent to a follower.
};

// Has every partition of a fetch notify one event, for as long as it lives.
class Watch {
 public:
  explicit Watch(const std::vector<Read>& reads) : reads_(&reads) {
    for (const Read& read : reads) read.target.partition->watch(event_, false);
  }
  ~Watch() {
    for (const Read& read : *reads_) read.target.partition->unwatch(event_, false);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  Task<bool> wait_until(Instant deadline) { return event_.wait_until(deadline); }

 private:
  const std::vector<Read>* reads_;
  io::Event event_;
};

LogEnd reader_of(const FetchRequest::Partition& wanted) {
  return {wanted.last_fetched_epoch, wanted.fetch_offset};
}

// As Kafka's RackAwareReplicaSelector: the ISR member in the consumer's rack that has most. Unknown for the
// leader.
BrokerId select_replica(const Partition& partition, Offset offset, const std::string& rack,
                        const RequestContext& context) {
  const BrokerConfig& config = context.metadata.config();
  if (rack.empty() || !config.cluster.selects_by_rack() || rack == config.rack) return {};
  if (offset < partition.start_offset()) return {};
  std::pair<Offset, BrokerId> best;
  for (const BrokerId id : partition.spec().registration.isr) {
    const std::optional<VisibleBroker> broker = find_visible(context, id);
    const Offset end = partition.followers().end_if_holding(id, offset);
    if (broker && broker->rack == rack && end.known()) best = std::max(best, {end, id});
  }
  return best.second;
}

Target find_target(const FetchSession::Wanted& wanted, const FetchRequest& request,
                   const RequestContext& context) {
  TopicPartition name{wanted.key.topic, wanted.key.partition};
  if (context.version >= topic_ids_since) {
    const Topic* topic = context.metadata.image().find_topic(wanted.key.topic_id);
    if (topic == nullptr) return {ErrorCode::unknown_topic_id};
    name.topic = topic->name;
  }
  const bool follower = request.replica_id.known() || request.replica_state.replica_id.known();
  const bool allowed = follower ? context.may_on_cluster(AclOperation::cluster_action)
                                : context.may_on_topic(AclOperation::read, name.topic);
  Target target = look_up(context, allowed, name, wanted.request.current_leader_epoch);
  // A broker that is cut off from the controllers cannot tell whether it is still in the ISR.
  if (target.error == ErrorCode::not_leader_or_follower && !request.rack_id.empty() &&
      context.broker.control.reaches_metadata()) {
    const std::shared_ptr<Partition> replica = context.broker.partitions->find(name);
    if (replica && serves_consumer(*replica, reader_of(wanted.request))) target = {.partition = replica};
  }
  if (!target.partition) return target;
  if (follower) return {ErrorCode::not_leader_or_follower};  // The engine's own use ReplicaFetch.
  if (context.version < zstd_since && target.partition->spec().config.compression == records::Codec::zstd) {
    return {ErrorCode::unsupported_compression_type};
  }
  return target;
}

Read plan_read(FetchSession::Wanted wanted, const FetchRequest& request, const RequestContext& context) {
  Read read{.target = find_target(wanted, request, context)};
  const LeaderEpoch last_fetched = wanted.request.last_fetched_epoch;
  if (read.target.partition && last_fetched.known()) {
    const EpochValidation validation =
        read.target.partition->validate_epoch({last_fetched, wanted.request.fetch_offset});
    if (validation.error != ErrorCode::none) read.target = {validation.error};
    read.divergence = validation.divergence;
  }
  if (const auto& partition = read.target.partition; partition && !read.divergence.epoch.known()) {
    read.is_on_follower = !partition->leads();
    if (!read.is_on_follower)
      read.preferred_replica =
          select_replica(*partition, wanted.request.fetch_offset, request.rack_id, context);
  }
  read.fetched.error = read.target.error;
  read.wanted = std::move(wanted);
  return read;
}

std::vector<ColdRead> cold_reads(const std::vector<Read>& reads, IsolationLevel isolation) {
  std::vector<ColdRead> cold;
  for (const Read& read : reads) {
    const std::shared_ptr<Partition>& partition = read.target.partition;
    const Offset from = read.wanted.request.fetch_offset;
    if (partition && !read.preferred_replica.known() && partition->is_cold(from) &&
        from < partition->readable_end(isolation))
      cold.push_back({partition, from, read.wanted.request.partition_max_bytes});
  }
  return cold;
}

// Reads every partition afresh. True if the response is worth sending before the time is up.
bool read_all(std::vector<Read>& reads, const FetchRequest& request, std::int64_t max_bytes) {
  bool urgent = reads.empty();
  std::int64_t total = 0;
  for (Read& read : reads) {
    if (!read.target.partition || read.divergence.epoch.known() || read.preferred_replica.known()) {
      urgent = true;
      continue;
    }
    const FetchRequest::Partition& wanted = read.wanted.request;
    const std::int64_t room = std::min<std::int64_t>(wanted.partition_max_bytes, max_bytes - total);
    Partition& partition = *read.target.partition;
    if (!read.is_on_follower) {
      read.fetched = partition.fetch(wanted.fetch_offset, request.isolation_level, room, total == 0);
    } else if (serves_consumer(partition, reader_of(wanted))) {
      read.fetched =
          partition.read_for_consumer(wanted.fetch_offset, request.isolation_level, room, total == 0);
    } else {
      read.fetched = {ErrorCode::not_leader_or_follower};
    }
    total += read.fetched.batches.size;
    urgent |= read.fetched.error != ErrorCode::none || read.fetched.more;
  }
  return urgent || total >= request.min_bytes;
}

FetchResponse::Partition to_response(const Read& read, const FetchRequest& request,
                                     const RequestContext& context) {
  FetchResponse::Partition result{.partition_index = read.wanted.key.partition,
                                  .error_code = read.fetched.error};
  if (result.error_code == ErrorCode::kafka_storage_error && context.version < storage_error_since) {
    result.error_code = ErrorCode::not_leader_or_follower;
  }
  if (result.error_code != ErrorCode::none) return result;

  Partition& partition = *read.target.partition;
  partition.count_bytes_out(read.fetched.batches.size);
  context.bytes_fetched = context.bytes_fetched.value_or(0) + read.fetched.batches.size;
  result.high_watermark = partition.high_watermark();
  result.last_stable_offset = partition.last_stable_offset();
  result.log_start_offset = partition.start_offset();
  result.preferred_read_replica = read.preferred_replica;
  result.diverging_epoch = {read.divergence.epoch, read.divergence.end_offset};
  if (read.fetched.batches.size > 0) result.records = to_records(read.fetched.batches);
  if (request.isolation_level == IsolationLevel::read_committed) {
    result.aborted_transactions.emplace();
    for (const AbortedTransaction& aborted : read.fetched.aborted) {
      result.aborted_transactions->push_back({aborted.producer_id, aborted.first_offset});
    }
  }
  return result;
}

FetchResponse respond(const std::vector<Read>& reads, FetchSession& session, const FetchRequest& request,
                      const RequestContext& context) {
  FetchResponse response{.session_id = session.id()};
  for (const Read& read : reads) {
    const FetchSession::Key& key = read.wanted.key;
    FetchResponse::Partition result = to_response(read, request, context);
    if (!session.record_response(key, result)) continue;
    auto& topics = response.responses;
    if (topics.empty() || topics.back().topic != key.topic || topics.back().topic_id != key.topic_id) {
      topics.push_back({.topic = key.topic, .topic_id = key.topic_id});
    }
    topics.back().partitions.push_back(std::move(result));
  }
  return response;
}

Task<FetchResponse> handle(const FetchRequest& request, const RequestContext& context) {
  check_request_limits(request.topics, &FetchRequest::Topic::topic, &FetchRequest::Topic::partitions);
  check_request_limits(request.forgotten_topics_data, &FetchRequest::ForgottenTopic::topic,
                       &FetchRequest::ForgottenTopic::partitions);
  const StorageConfig& config = context.metadata.config().storage;
  const FetchSessions::Opened opened =
      context.broker.fetch_sessions->open(request, context.version >= topic_ids_since,
                                          static_cast<std::size_t>(config.fetch_session_slots), steady_now());
  if (!opened.session) co_return FetchResponse{.error_code = opened.error};

  std::vector<Read> reads;
  for (FetchSession::Wanted& wanted : opened.session->wanted()) {
    reads.push_back(plan_read(std::move(wanted), request, context));
  }
  const std::int64_t max_bytes =
      std::min<std::int64_t>({request.max_bytes, config.fetch_max_bytes, context.max_fetch_bytes()});
  const Instant deadline = steady_now() + Duration{request.max_wait_ms};
  const std::vector<ColdRead> cold = cold_reads(reads, request.isolation_level);
  if (!cold.empty()) co_await prefetch(cold, max_bytes);
  if (!read_all(reads, request, max_bytes) && request.max_wait_ms > 0) {
    Watch watch{reads};
    do {
      co_await watch.wait_until(std::min(deadline, steady_now() + disconnect_check_interval));
    } while (!read_all(reads, request, max_bytes) && steady_now() < deadline &&
             !context.session.has_disconnected);
  }
  co_return respond(reads, *opened.session, request, context);
}

}  // namespace fetch_api
}  // namespace

Handler fetch_handler() { return make_handler(&fetch_api::handle); }

}  // namespace twinlog::engine
