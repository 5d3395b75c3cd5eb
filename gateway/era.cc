#include "gateway/era.h"

namespace twinlog::gateway {
namespace {

using mirror::find_in;

constexpr int leader_epoch_bits = 20;
constexpr int producer_id_bits = 50;

Uuid mapped(const std::map<Uuid, Uuid>& ids, const Uuid& id) {
  const Uuid* found = find_in(ids, id);
  return found != nullptr ? *found : id;
}

}  // namespace

Era::Era(mirror::GatewayEra stored, const mirror::GatewayPartitions& partitions)
    : stored_(std::move(stored)), unlisted_({}, Offset{0}, stored_.base) {
  for (const auto& [name, partition] : partitions) {
    Topic& topic = topics_[name.topic];
    topic.site_id = partition.site_topic_id;
    topic.client_id = partition.client_topic_id;
    topic.partitions[name.partition] = partition.offsets;
    if (!topic.site_id.known() || !topic.client_id.known()) continue;
    client_ids_[topic.site_id] = topic.client_id;
    site_ids_[topic.client_id] = topic.site_id;
  }
}

const ClientOffsets& Era::offsets(const std::string& topic, std::int32_t partition) const {
  const Topic* found = find_in(topics_, topic);
  const ClientOffsets* offsets = found == nullptr ? nullptr : find_in(found->partitions, partition);
  return offsets != nullptr ? *offsets : unlisted_;
}

std::vector<std::string> Era::topics() const {
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const auto& entry : topics_) names.push_back(entry.first);
  return names;
}

void Era::note_topic(const std::string& name, const Uuid& site_id) {
  const Topic* topic = find_in(topics_, name);
  if (topic != nullptr && site_id.known() && topic->site_id != site_id) topics_.erase(name);
}

Uuid Era::to_client(const Uuid& topic_id) const { return mapped(client_ids_, topic_id); }
Uuid Era::to_site(const Uuid& topic_id) const { return mapped(site_ids_, topic_id); }

LeaderEpoch Era::to_client(LeaderEpoch epoch) const {
  if (!epoch.known()) return epoch;
  return LeaderEpoch{static_cast<std::int32_t>(stored_.number.value << leader_epoch_bits) | epoch.value};
}

LeaderEpoch Era::to_site(LeaderEpoch epoch) const {
  const std::int32_t era = epoch.value >> leader_epoch_bits;
  if (era > stored_.number.value)
    throw Error("it has seen a switch that this gateway has not; check that the gateway reaches both sites");
  return era == stored_.number.value ? LeaderEpoch{epoch.value - (era << leader_epoch_bits)} : LeaderEpoch{};
}

ProducerId Era::to_client(ProducerId id) const {
  return id.known() ? ProducerId{id.value ^ (stored_.number.value << producer_id_bits)} : id;
}

bool Era::has_issued(ProducerId id) const {
  return stored_.number.value == 0 || id.value >> producer_id_bits == stored_.number.value;
}

// With this era in it, so that a site does not find the sequences that the producer left there before.
ProducerId Era::to_site(ProducerId id) const {
  constexpr std::int64_t never_issued = std::int64_t{1} << 62;
  constexpr int era_position = producer_id_bits - 11;
  if (!id.known() || has_issued(id)) return to_client(id);
  return ProducerId{never_issued | (id.value ^ (stored_.number.value << era_position))};
}

}  // namespace twinlog::gateway
