#include "engine/replica/replica_fetch_handler.h"

#include <algorithm>

#include "engine/replica/cold_reads.h"
#include "engine/replica/wire_records.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration short_wait{50};  // When the follower is about to have more partitions to fetch.
constexpr Duration longest_wait{30'000};

}  // namespace

struct ReplicaFetchHandler::Read {
  const ReplicaFetchRequest::PartitionFetch* wanted;
  std::shared_ptr<Partition> partition;
  EpochValidation validation;
  Fetched fetched;

  [[nodiscard]] bool is_readable() const {
    return validation.error == ErrorCode::none && !validation.divergence.epoch.known();
  }
};

class ReplicaFetchHandler::Watch {
 public:
  Watch(ReplicaFetchHandler& server, const std::vector<Read>& reads) : server_(&server), reads_(&reads) {
    server.waiting_.push_back(&event_);
    for (const Read& read : reads) {
      if (!read.partition) continue;
      read.partition->watch(event_, true);
      if (selects_by_rack_) read.partition->watch(event_, false);
    }
  }
  ~Watch() {
    std::erase(server_->waiting_, &event_);
    for (const Read& read : *reads_) {
      if (!read.partition) continue;
      read.partition->unwatch(event_, true);
      if (selects_by_rack_) read.partition->unwatch(event_, false);
    }
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  Task<bool> wait_until(Instant deadline) { return event_.wait_until(deadline); }

 private:
  ReplicaFetchHandler* server_;
  const std::vector<Read>* reads_;
  bool selects_by_rack_ = server_->metadata_->config().cluster.selects_by_rack();
  io::Event event_;
};

void ReplicaFetchHandler::note_new_metadata() {
  throttle_.restart_at_rate(metadata_->config().cluster.leader_throttle);
  for (io::Event* event : waiting_) event->notify();
}

ReplicaFetchHandler::Read ReplicaFetchHandler::plan(const ReplicaFetchRequest& request,
                                                    const ReplicaFetchRequest::PartitionFetch& wanted,
                                                    Instant now) {
  const MetadataImage& image = metadata_->image();
  const Topic* topic = image.find_topic(wanted.topic);
  Read read{&wanted, topic == nullptr ? nullptr : partitions_->find({topic->name, wanted.partition})};
  if (!read.partition || !has(read.partition->spec().registration.replicas, request.node)) {
    read.validation.error = ErrorCode::not_leader_or_follower;
    return read;
  }
  read.validation.error = read.partition->replica_fetch_status(wanted.leader_epoch);
  if (read.validation.error == ErrorCode::none) read.validation = read.partition->validate_epoch(wanted.end);
  const FollowerFetch fetch{request.node, request.epoch, wanted.start, wanted.end.offset};
  if (read.is_readable() && read.partition->note_fetch(fetch, image.is_active(request.node), now))
    caught_up_->notify();
  return read;
}

bool ReplicaFetchHandler::read_all(std::vector<Read>& reads, const ReplicaFetchRequest& request,
                                   bool& held_back) {
  const bool selects_by_rack = metadata_->config().cluster.selects_by_rack();
  bool urgent = false;
  std::int64_t total = 0;
  for (Read& read : reads) {
    urgent |=
        read.validation.divergence.epoch.known() || read.validation.error == ErrorCode::offset_out_of_range;
    if (!read.is_readable()) continue;
    Partition& partition = *read.partition;
    read.validation.error = partition.status(read.wanted->leader_epoch);
    if (!read.is_readable()) continue;
    urgent |= read.wanted->start < partition.start_offset();
    // The follower's consumers wait for the high watermark.
    urgent |= selects_by_rack &&
              read.wanted->high_watermark < std::min(partition.high_watermark(), read.wanted->end.offset);
    if (read.wanted->end.offset == partition.end_offset()) continue;
    const bool is_throttled =
        partition.spec().leader_throttled && !has(partition.spec().registration.isr, request.node);
    if (is_throttled && throttle_.due() > steady_now()) {
      held_back = true;
      continue;
    }
    const std::int64_t room = std::min<std::int64_t>(request.partition_bytes, request.response_bytes - total);
    read.fetched = partition.fetch_for_follower(read.wanted->end.offset, room, total == 0);
    read.validation.error = read.fetched.error;
    total += read.fetched.batches.size;
    if (is_throttled) throttle_.charge(static_cast<std::size_t>(read.fetched.batches.size), steady_now());
  }
  return urgent || total > 0;
}

Task<ReplicaFetchResponse> ReplicaFetchHandler::serve(const ReplicaFetchRequest& request) {
  ReplicaFetchResponse response;
  // A fetch with a stale broker epoch says nothing about the follower's log now.
  const BrokerRegistration* follower = metadata_->image().find_broker(request.node);
  if (follower == nullptr || follower->epoch != request.epoch) {
    response.outcome.error = ErrorCode::stale_broker_epoch;
    co_return response;
  }
  const Instant now = steady_now();
  std::vector<Read> reads;
  reads.reserve(request.partitions.size());
  for (const auto& wanted : request.partitions) reads.push_back(plan(request, wanted, now));

  const MetadataOffset offset = metadata_->offset();
  const bool retries_soon =
      request.offset < offset ||
      std::ranges::any_of(
          reads, [](const Read& read) { return read.validation.error == ErrorCode::leader_not_available; });
  const Instant deadline =
      now + std::min(Duration{request.wait_ms}, retries_soon ? short_wait : longest_wait);
  std::vector<ColdRead> cold;
  for (const Read& read : reads) {
    if (read.is_readable() && read.partition->is_cold(read.wanted->end.offset))
      cold.push_back({read.partition, read.wanted->end.offset, request.partition_bytes});
  }
  if (!cold.empty()) co_await prefetch(cold, request.response_bytes);
  bool held_back = false;
  if (!read_all(reads, request, held_back)) {
    Watch watch{*this, reads};
    do {
      co_await watch.wait_until(held_back ? std::min(deadline, steady_now() + Throttle::poll_interval)
                                          : deadline);
    } while (!read_all(reads, request, held_back) && steady_now() < deadline &&
             offset == metadata_->offset());
  }
  for (std::int32_t index = -1; const Read& read : reads) {
    const auto& [error, divergence] = read.validation;
    ReplicaFetchResponse::PartitionData data{++index, error};
    if (read.partition) {
      data.start = read.partition->start_offset();
      data.high_watermark = read.partition->high_watermark();
    }
    data.divergence = {divergence.epoch, divergence.end_offset};
    if (read.is_readable() && read.fetched.batches.size > 0) {
      data.records = to_records(read.fetched.batches);
    } else if (read.is_readable() && data.start <= read.wanted->start &&
               data.high_watermark <= read.wanted->high_watermark) {
      continue;
    }
    response.partitions.push_back(std::move(data));
  }
  co_return response;
}

}  // namespace twinlog::engine
