#include "mirror/pipeline/fetchers.h"

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

constexpr Duration replica_check_interval{3000};
constexpr Duration longest_stay_with_leader{30'000};

}  // namespace

Fetchers::Fetchers(PipelineContext& context, BatchLinkOwner& owner)
    : shared_{&context, &owner, this, FetchTuning::of(context.settings.source)},
      read_ahead_shared_{&context, &owner, &shared_.tuning} {}

void Fetchers::add(const BatchLinkPointer& link) {
  const BrokerId leader = link->assignment.source_leader;
  const Duration round_trip = shared_.context->source.round_trip(leader);
  direct_.add(link->assignment.id, leader, round_trip, shared_, leader, shared_.tuning.rack).add(link);
}

void Fetchers::remove(BatchLink& link) {
  const LinkId id = link.assignment.id;
  if (link.is_read_ahead) read_ahead_of(link).remove(link);
  link.fetcher->remove(link);
  (diversions_.contains(id) ? diverted_ : direct_).remove(id);
  diversions_.erase(id);
}

ReadAhead& Fetchers::read_ahead_of(const BatchLink& link) {
  require(link.is_read_ahead);
  const auto diversion = diversions_.find(link.assignment.id);
  return read_ahead_.at(diversion == diversions_.end() ? link.assignment.source_leader
                                                       : diversion->second.broker);
}

void Fetchers::offer_to_read_ahead(const BatchLinkPointer& link, const FetchedExtent& sample, BrokerId broker,
                                   const client::Connection& connection) {
  ReadAhead& reader =
      read_ahead_.try_emplace(broker, read_ahead_shared_, connection.round_trip()).first->second;
  reader.offer(link, sample, connection);
}

void Fetchers::wake(const BatchLinkPointer& link) {
  if (link->is_read_ahead) return read_ahead_of(*link).wake();
  link->fetcher->wake(link);
}

void Fetchers::wake_all() {
  for (auto& [broker, reader] : read_ahead_) reader.wake();
  for (ConnectionPool<Fetcher>* pool : {&direct_, &diverted_})
    pool->for_each([](Fetcher& fetcher) { fetcher.wake(); });
}

void Fetchers::divert(const BatchLinkPointer& link, BrokerId broker, Duration time) {
  remove(*link);
  diversions_[link->assignment.id] = {link, broker, steady_now() + time};
  const Duration round_trip = shared_.context->source.round_trip(link->assignment.source_leader);
  diverted_.add(link->assignment.id, broker, round_trip, shared_, broker, std::string{}).add(link);
  has_diversions_.notify();
}

void Fetchers::read_from_replica(const BatchLinkPointer& link, BrokerId replica) {
  divert(link, replica, shared_.tuning.replica_lease);
}

void Fetchers::read_from_leader(const BatchLinkPointer& link, std::string_view reason) {
  const FlowSettings& flow = shared_.context->settings;
  const BrokerId replica = diversions_.at(link->assignment.id).broker;
  log::trouble(
      fmt::format("{} replica {}", flow.name(), replica.value),
      fmt::format("{}: {} is read from its leader for now, and not from the replica on broker {}: {}",
                  flow.name(), to_string(link->assignment.source), replica.value, reason),
      "left");
  divert(link, link->assignment.source_leader,
         std::min(shared_.tuning.replica_lease, longest_stay_with_leader));
}

Task<> Fetchers::watch_diversions() {
  while (true) {
    while (diversions_.empty()) co_await has_diversions_.wait();
    co_await io::sleep_for(replica_check_interval);
    co_await check_replicas();
    // A copy, since they are removed.
    for (const auto& [id, diversion] : std::map{diversions_}) {
      if (steady_now() < diversion.until) continue;
      remove(*diversion.link);
      add(diversion.link);
    }
  }
}

// A replica that has stopped following, or has frozen, gives no error.
Task<> Fetchers::check_replicas() {
  const auto is_on_replica = [](const Diversion& each) {
    return each.broker != each.link->assignment.source_leader;
  };
  std::vector<TopicPartition> partitions;
  for (const auto& [id, diversion] : diversions_) {
    if (is_on_replica(diversion)) partitions.push_back(diversion.link->assignment.source);
  }
  PipelineContext& context = *shared_.context;
  const client::ListedOffsets ends =
      co_await client::list_offsets(context.source, partitions, protocol::latest_timestamp);
  std::vector<BatchLinkPointer> behind;
  for (auto& [id, diversion] : diversions_) {
    const BatchLink& link = *diversion.link;
    const auto end = ends.find(link.assignment.source);
    if (!is_on_replica(diversion) || end == ends.end()) continue;
    // A link that is held back hears nothing from its replica.
    const bool is_read =
        shared_.owner->has_room(link) && context.throttle.due() < steady_now() + replica_check_interval;
    const SourceOffset earlier_end = std::exchange(
        diversion.leader_end, is_read ? SourceOffset{end->second.offset.value} : SourceOffset{});
    if (is_read && link.source.high_watermark() < earlier_end) behind.push_back(diversion.link);
  }
  for (const BatchLinkPointer& link : behind) read_from_leader(link, "it has fallen behind");
}

}  // namespace twinlog::mirror
