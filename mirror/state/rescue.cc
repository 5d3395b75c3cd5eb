#include "mirror/state/rescue.h"

#include <algorithm>
#include <utility>

namespace twinlog::mirror {
namespace {

GroupReading& reading_of(std::vector<GroupReading>& groups, const std::string& group) {
  const auto found = std::ranges::find(groups, group, &GroupReading::group);
  return found != groups.end() ? *found : groups.emplace_back(GroupReading{group});
}

}  // namespace

std::vector<std::string> Rescue::groups_that_miss() const {
  std::vector<std::string> names;
  for (const GroupReading& reading : groups) {
    if (reading.read_to <= last && !reading.is_placed_before) names.push_back(reading.group);
  }
  return names;
}

std::vector<std::string> Rescue::groups_that_read() const {
  std::vector<std::string> names;
  for (const GroupReading& reading : groups) {
    if (reading.read_to > std::max(first, ended_at) || reading.is_placed_before)
      names.push_back(reading.group);
  }
  return names;
}

void Rescue::note_reading(const std::string& group, Offset committed) {
  Offset& read_to = reading_of(groups, group).read_to;
  read_to = std::max(read_to, committed);
}

void Rescue::note_placement(const std::string& group, Offset offset) {
  GroupReading& reading = reading_of(groups, group);
  reading.is_placed_before = offset <= std::max(reading.read_to, first);
}

void Rescue::note_departure(const std::string& group, Offset committed) {
  const bool is_new = std::ranges::count(groups, group, &GroupReading::group) == 0;
  GroupReading& reading = reading_of(groups, group);
  if (std::exchange(reading.is_placed_before, false) || is_new)
    reading.read_to = std::max(reading.read_to, committed);
}

void Rescue::end(Ending how) {
  ending = how;
  if (how == Ending::dismissed) dismissed_records += open_records();
  ended_at = counted_end;
  ended_records = records;
  replaying = {};
  replayed = {};
}

void Rescue::reopen(KeptReplay kept) {
  ended_at = kept.end;
  ended_records = kept.records;
  replayed = {};
}

}  // namespace twinlog::mirror
