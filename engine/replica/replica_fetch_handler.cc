#include "engine/replica/replica_fetch_handler.h"

#include "engine/replica/wire_records.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration wait_of_a_follower_behind{50};  // It is about to learn of other partitions.
constexpr Duration longest_wait{30'000};

}  // namespace

struct CopyServer::Read {
  const FetchCopiesRequest::Wanted* wanted;
  std::shared_ptr<Partition> partition;
  Agreement agreement;
  Fetched fetched;

  [[nodiscard]] bool is_readable() const {
    return agreement.error == ErrorCode::none && !agreement.divergence.epoch.known();
  }
};

class CopyServer::Watch {
 public:
  Watch(CopyServer& server, const std::vector<Read>& reads) : server_(&server), reads_(&reads) {
    server.waiting_.push_back(&event_);
    for (const Read& read : reads) {
      if (read.partition) read.partition->watch(event_, true);
    }
  }
  ~Watch() {
    std::erase(server_->waiting_, &event_);
    for (const Read& read : *reads_) {
      if (read.partition) read.partition->unwatch(event_, true);
    }
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  Task<bool> wait_until(Instant deadline) { return event_.wait_until(deadline); }

 private:
  CopyServer* server_;
  const std::vector<Read>* reads_;
  io::Event event_;
};

void CopyServer::note_new_metadata() {
  throttle_.set_rate(metadata_->config().cluster.leader_throttle);
  for (io::Event* event : waiting_) event->notify();
}

CopyServer::Read CopyServer::plan(const FetchCopiesRequest& request, const FetchCopiesRequest::Wanted& wanted,
                                  Instant now) {
  const Image& image = metadata_->image();
  const Topic* topic = image.find_topic(wanted.topic);
  Read read{&wanted, topic == nullptr ? nullptr : partitions_->find({topic->name, wanted.partition})};
  if (!read.partition || !has(read.partition->spec().placement.replicas, request.node)) {
    read.agreement.error = ErrorCode::not_leader_or_follower;
    return read;
  }
  read.agreement.error = read.partition->status(wanted.leader_epoch);
  if (read.agreement.error == ErrorCode::none) read.agreement = read.partition->compare(wanted.end);
  const FollowerFetch fetch{request.node, request.epoch, wanted.start, wanted.end.offset};
  if (read.is_readable() && read.partition->note_fetch(fetch, image.is_active(request.node), now))
    caught_up_->notify();
  return read;
}

bool CopyServer::read_all(std::vector<Read>& reads, const FetchCopiesRequest& request, bool& held_back) {
  bool urgent = false;
  std::int64_t total = 0;
  for (Read& read : reads) {
    urgent |=
        read.agreement.divergence.epoch.known() || read.agreement.error == ErrorCode::offset_out_of_range;
    if (!read.is_readable()) continue;
    Partition& partition = *read.partition;
    read.agreement.error = partition.status(read.wanted->leader_epoch);
    if (!read.is_readable()) continue;
    urgent |= read.wanted->start < partition.start_offset();
    if (read.wanted->end.offset == partition.end_offset()) continue;
    const bool is_throttled =
        partition.spec().leader_throttled && !has(partition.spec().placement.in_sync, request.node);
    if (is_throttled && !throttle_.is_open(steady_now())) {
      held_back = true;
      continue;
    }
    const std::int64_t room = std::min<std::int64_t>(request.partition_bytes, request.response_bytes - total);
    read.fetched = partition.fetch_for_follower(read.wanted->end.offset, room, total == 0);
    read.agreement.error = read.fetched.error;
    total += read.fetched.batches.size;
    if (is_throttled) throttle_.spend(read.fetched.batches.size);
  }
  return urgent || total > 0;
}

Task<FetchCopiesResponse> CopyServer::serve(const FetchCopiesRequest& request) {
  FetchCopiesResponse response;
  // An earlier run's word says nothing of what the broker holds now.
  const BrokerRegistration* follower = metadata_->image().find_broker(request.node);
  if (follower == nullptr || follower->epoch != request.epoch) {
    response.outcome.error = ErrorCode::stale_broker_epoch;
    co_return response;
  }
  const Instant now = steady_now();
  std::vector<Read> reads;
  reads.reserve(request.partitions.size());
  for (const auto& wanted : request.partitions) reads.push_back(plan(request, wanted, now));

  const MetadataPosition position = metadata_->position();
  const Instant deadline =
      now + std::min(Duration{request.wait_ms},
                     request.position < position ? wait_of_a_follower_behind : longest_wait);
  bool held_back = false;
  if (!read_all(reads, request, held_back)) {
    Watch watch{*this, reads};
    do {
      co_await watch.wait_until(held_back ? std::min(deadline, steady_now() + throttle_pause) : deadline);
    } while (!read_all(reads, request, held_back) && steady_now() < deadline &&
             position == metadata_->position());
  }
  for (std::int32_t index = -1; const Read& read : reads) {
    const auto& [error, divergence] = read.agreement;
    FetchCopiesResponse::Answer answer{++index, error};
    if (read.partition) {
      answer.start = read.partition->start_offset();
      answer.high_watermark = read.partition->high_watermark();
    }
    answer.divergence = {divergence.epoch, divergence.end_offset};
    if (read.is_readable() && read.fetched.batches.size > 0) {
      answer.records = to_records(read.fetched.batches);
    } else if (read.is_readable() && answer.start <= read.wanted->start &&
               answer.high_watermark <= read.wanted->high_watermark) {
      continue;
    }
    response.answers.push_back(std::move(answer));
  }
  co_return response;
}

}  // namespace twinlog::engine
