#include "mirror/state/reports.h"

#include <bit>
#include "common/base/require.h"

namespace twinlog::mirror {

using stored::Kind;
using stored::message;
using stored::set_or_erase;

bool Reports::apply(const stored::Key& key, const records::Record& record) {
  switch (key.kind) {
    case Kind::verification:
      set_or_erase(verifications, key.partition, record.value);
      if (record.value) verifications[key.partition].entry = record.offset;
      return true;
    case Kind::source_end: set_or_erase(source_ends, key.partition, record.value); return true;
    case Kind::lag_round: set_or_erase(lag_rounds, key.partition.partition, record.value); return true;
    case Kind::first_start: set_or_erase(first_start, key.partition.topic, record.value); return true;
    case Kind::group_offset:
      set_or_erase(group_offsets, {key.group, key.partition}, record.value);
      return true;
    case Kind::stale_epochs: set_or_erase(stale_epochs, key.group, record.value); return true;
    default: return false;
  }
}

std::optional<Timestamp> Reports::measured(Slot slot) const {
  std::optional<Timestamp> last;
  for (const auto& [first, round] : lag_rounds) {
    if (round.has(slot) && round.time > last) last = round.time;
  }
  return last;
}

namespace state_record {

client::Message verification(const TopicPartition& source, const std::optional<Verification>& verification) {
  return message({Kind::verification, source}, verification);
}

client::Message source_end(const TopicPartition& source, const std::optional<SourceEnd>& end) {
  return message({Kind::source_end, source}, end);
}

client::Message lag_round(const LagRound& round) {
  require(round.slots != 0);
  return message({Kind::lag_round, {"", std::countr_zero(static_cast<std::uint64_t>(round.slots))}}, round);
}

client::Message first_start(const std::string& topic, const std::optional<FirstStart>& start) {
  return message({Kind::first_start, {topic}}, start);
}

client::Message group_offset(const GroupPartition& source, std::optional<GroupOffset> offset) {
  return message({Kind::group_offset, source.partition, source.group}, offset);
}

client::Message stale_epochs(const std::string& group, std::optional<bool> are_stale) {
  return message({Kind::stale_epochs, {}, group}, are_stale);
}

}  // namespace state_record
}  // namespace twinlog::mirror
