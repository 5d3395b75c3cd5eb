#include "tests/simulation/switch_checks.h"

#include <algorithm>

#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {
namespace {

// What A has lost is left to the checks of `status`.
bool site_has(const Model& model, const std::string& site, RecordId id) {
  return std::ranges::any_of(model.logs, [&](const auto& entry) {
    const auto& [name, log] = entry;
    return name.site == site && !log.is_rescue && (site == "A" ? log.has_had(id) : !log.find(id).empty());
  });
}

bool has_come_by(const Model& model, RecordId id, int Entry::* ways) {
  return std::ranges::any_of(model.logs, [&](const auto& log) {
    return std::ranges::any_of(log.second.find(id), [ways](const Entry* entry) { return entry->*ways > 0; });
  });
}

// A cut-off worker's write of it has landed on A after a forced failback, and counts as A's own.
bool came_back_late(const Model& model, RecordId id) {
  const LogName& origin = model.record(id).origin;
  const std::vector<const Entry*> originals = model.logs.at(origin).find(id);
  const auto on_a = model.logs.find({"A", origin.partition});
  if (origin.site != "B" || originals.empty() || on_a == model.logs.end()) return false;
  const std::vector<const Entry*> copies = on_a->second.find(id);
  return !copies.empty() && std::ranges::any_of(model.forced_failbacks, [&](Instant forced) {
    return originals.front()->seen < forced && forced < copies.front()->seen;
  });
}

// A forced failback drops the rescue of a reversal that failed, since the flow is to copy those records. If
// it has not by the next failover, they are rescued anew.
bool is_of_dropped_rescue(const Model& model, const LogName& name, const Entry& entry) {
  if (!name.partition.topic.starts_with("rescued.") || model.record(entry.id).origin.site != "A")
    return false;
  const auto forced = std::ranges::upper_bound(model.forced_failbacks, entry.seen);
  const auto reversal = std::ranges::lower_bound(model.reversals, entry.seen);
  return forced != model.forced_failbacks.end() && (reversal == model.reversals.end() || *reversal > *forced);
}

}  // namespace

std::string base_name(const std::string& topic) { return topic.substr(topic.rfind('.') + 1); }

bool is_rescued(const Model& model, RecordId id) { return has_come_by(model, id, &Entry::rescues); }
bool is_replayed(const Model& model, RecordId id) { return has_come_by(model, id, &Entry::replays); }

bool has_late_copy(const Model& model) {
  for (const auto& [name, log] : model.logs) {
    RecordId last_rescued = -1;
    for (const Entry& entry : log.history) {
      if (entry.rescues > 0) last_rescued = std::max(last_rescued, entry.id);
      // The cleaner may have taken its original before the rescue.
      const bool is_late = is_rescued(model, entry.id) || (log.is_compacted && entry.id < last_rescued);
      if (entry.rescues == 0 && name != model.record(entry.id).origin && is_late) return true;
    }
  }
  return false;
}

void check_switched_arrival(const Model& model, const LogName& name, const SeenRecord& record) {
  const Log& log = model.logs.at(name);
  const Written& written = model.record(record.id);
  const auto what = [&] { return describe_arrival(model, name, record); };
  if (record.content != written.content) return fail("changed: {}", what());
  if (base_name(name.partition.topic) != base_name(written.origin.partition.topic) ||
      name.partition.partition != written.origin.partition.partition)
    return fail("misrouted: {}", what());
  const Log& origin = model.logs.at(written.origin);
  if (name != written.origin && !origin.has_had(record.id) && record.id >= origin.first_id)
    return fail("uncommitted: {}", what());
  // A copy that is deleted is made again, as long as its source has the records.
  if (name.site == "A" && record.id < log.first_id && !log.is_restored && record.replays == 0)
    return fail("brought back: {}", what());
  // A replay adds the record again, and says so in its headers.
  const auto is_same = [&](const Entry* earlier) {
    return earlier->rescues == record.rescues && earlier->replays == record.replays &&
           !is_of_dropped_rescue(model, name, *earlier);
  };
  if (!log.is_compacted && !written.may_repeat && !came_back_late(model, record.id) &&
      std::ranges::any_of(log.find(record.id), is_same))
    fail("repeated: {} again", what());
}

std::string find_unaccounted(const Model& model, const std::set<std::string>& short_on_target) {
  for (const auto& [name, log] : model.logs) {
    if (!log.undecided.empty()) return fmt::format("{} has an open transaction", to_string(name));
    const std::string& topic = name.partition.topic;
    if (log.is_compacted) continue;
    for (const Entry& entry : log.history) {
      if (entry.is_lost()) continue;
      const bool is_everywhere =
          (site_has(model, "B", entry.id) ||
           short_on_target.contains(to_string(TopicPartition{base_name(topic), name.partition.partition}))) &&
          (site_has(model, "A", entry.id) || model.retired_topics.contains(base_name(topic)));
      if (!is_everywhere && !is_rescued(model, entry.id) && !model.record(entry.id).is_given_up)
        return fmt::format("lost: {} is on one site alone, and was not rescued", model.describe(entry.id));
    }
  }
  return "";
}

}  // namespace twinlog::simulation
