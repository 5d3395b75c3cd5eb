#include "mirror/state/gateways.h"

#include <algorithm>

#include "common/records/crc32c.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {
namespace {

using stored::Kind;

constexpr std::size_t runs_in_a_piece = 10'000;

struct OffsetsPiece {
  Uuid site_topic_id;
  Uuid client_topic_id;
  Uuid left_topic_id;
  Offset era_start;
  Offset base;
  Bytes entries;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.site_topic_id, m.client_topic_id, m.left_topic_id, m.era_start, m.base,
                   m.entries);
  }
};

stored::Key gateway_era_key(EraNumber era) { return {.kind = Kind::gateway_era, .number = era.value}; }

stored::Key offsets_key(EraNumber era, const TopicPartition& partition, std::int64_t piece) {
  return {Kind::client_offsets, partition, {}, piece, Generation{era.value}};
}

}  // namespace

std::int32_t member_checksum(const std::string& member_id) {
  return static_cast<std::int32_t>(records::crc32c(member_id));
}

bool Gateways::apply(const stored::Key& key, const records::Record& record) {
  using stored::set_or_erase;
  const std::optional<std::string_view> value = record.value;
  switch (key.kind) {
    case Kind::gateway_era: set_or_erase(eras_, EraNumber{key.number}, value); break;
    case Kind::client_offsets: {
      const EraNumber era{key.generation.value};
      if (value) pieces_[era][{key.partition, key.number}] = Bytes{std::string{*value}};
      if (!value) pieces_[era].erase({key.partition, key.number});
      if (pieces_[era].empty()) pieces_.erase(era);
      break;
    }
    case Kind::gateway_hold:
      hold = value ? std::optional{stored::decode<GatewayHold>(*value)} : std::nullopt;
      break;
    case Kind::gateway_report: set_or_erase(reports, key.group, value); break;
    case Kind::transactional_id: set_or_erase(owners, key.group, value); break;
    default: return false;
  }
  return true;
}

GatewayEra Gateways::stored_era() const { return eras_.empty() ? GatewayEra{} : eras_.rbegin()->second; }

GatewayPartitions Gateways::partitions(EraNumber era) const {
  GatewayPartitions partitions;
  const auto* pieces = find_in(pieces_, era);
  if (pieces == nullptr) return partitions;
  std::vector<Run> runs;
  for (auto entry = pieces->begin(); entry != pieces->end();) {
    const TopicPartition& name = entry->first.first;
    const auto piece = stored::decode<OffsetsPiece>(entry->second.view());
    for (const MapEntry& each : unpack_entries(piece.entries.view())) runs.push_back(each.run);
    if (++entry != pieces->end() && entry->first.first == name) continue;
    partitions[name] = {piece.site_topic_id, piece.client_topic_id, piece.left_topic_id,
                        ClientOffsets{std::exchange(runs, {}), piece.era_start, piece.base}};
  }
  return partitions;
}

Messages Gateways::forget_all_but(EraNumber era) const {
  Messages messages;
  for (const auto& [number, stored] : eras_) {
    if (number != era) messages.push_back({encode_key(gateway_era_key(number))});
  }
  for (const auto& [number, pieces] : pieces_) {
    for (const auto& [name, piece] : pieces) {
      if (number != era) messages.push_back({encode_key(offsets_key(number, name.first, name.second))});
    }
  }
  return messages;
}

GatewayEra current_gateway_era(const State& state) {
  GatewayEra stored = state.gateways().stored_era();
  EraNumber flow_era{0};
  for (const auto& [topic, eras] : state.switches().eras) flow_era = std::max(flow_era, eras.rbegin()->first);
  if (stored.number > EraNumber{0} && flow_era <= stored.flow_era) return stored;
  const TopicOverrides& overrides = state.commands().overrides;
  const auto is_done = [](const auto& entry) { return entry.second.stage == Promotion::Stage::done; };
  const bool is_promoted = std::ranges::any_of(overrides.promoted_topics, is_done) ||
                           std::ranges::any_of(overrides.promotions.all(), is_done);
  // A failover of format 1 began no era.
  const std::int64_t switches =
      std::max<std::int64_t>(flow_era.value - stored.flow_era.value, is_promoted ? 1 : 0);
  return {EraNumber{stored.number.value + switches}, is_promoted ? Side::target : Side::source, flow_era};
}

namespace state_record {

Messages gateway_era(const GatewayEra& era, const GatewayPartitions& partitions) {
  Messages messages;
  for (const auto& [name, partition] : partitions) {
    const std::vector<Run> runs = partition.offsets.mapped_runs();
    for (std::size_t first = 0; first == 0 || first < runs.size(); first += runs_in_a_piece) {
      std::vector<MapEntry> entries;
      for (std::size_t index = first; index < std::min(runs.size(), first + runs_in_a_piece); ++index)
        entries.push_back({runs[index]});
      const OffsetsPiece piece{partition.site_topic_id,  partition.client_topic_id,
                               partition.left_topic_id,  partition.offsets.era_start(),
                               partition.offsets.base(), Bytes{pack_entries(entries)}};
      const auto number = static_cast<std::int64_t>(first / runs_in_a_piece);
      messages.push_back(stored::message(offsets_key(era.number, name, number), piece));
    }
  }
  messages.push_back(stored::message(gateway_era_key(era.number), era));
  return messages;
}

client::Message gateway_hold(std::optional<GatewayHold> hold) {
  return stored::message({Kind::gateway_hold}, hold);
}

client::Message gateway_report(const std::string& name, const std::optional<GatewayReport>& report) {
  return stored::message({Kind::gateway_report, {}, name}, report);
}

client::Message transactional_id(const std::string& id, const std::optional<TransactionalIdOwner>& owner) {
  return stored::message({Kind::transactional_id, {}, id}, owner);
}

}  // namespace state_record
}  // namespace twinlog::mirror
