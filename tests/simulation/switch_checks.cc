#include "tests/simulation/switch_checks.h"

#include <algorithm>

#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {
namespace {

bool site_has(const Model& model, const std::string& site, RecordId id) {
  return std::ranges::any_of(model.logs, [&](const auto& entry) {
    return entry.first.site == site && !entry.second.is_rescue && entry.second.has_had(id);
  });
}

std::map<std::string, std::string> table_in(const Model& model, const Log& log) {
  std::map<Offset, RecordId> present;
  for (const Entry& entry : log.history) {
    if (entry.is_present) present[entry.offset] = entry.id;
  }
  std::map<std::string, std::string> table;
  for (const auto& [offset, id] : present) {
    const Content& content = model.record(id).content;
    table[content.key] = model.describe(id);
    if (!content.value) table.erase(content.key);
  }
  return table;
}

std::string compare_tables(const Model& model, const LogName& original, const LogName& copy) {
  auto here = table_in(model, model.logs.at(original));
  auto there = table_in(model, model.logs.at(copy));
  for (const auto& table : {here, there}) {
    for (const auto& [key, record] : table) {
      if (here[key] != there[key])
        return fmt::format("{} is `{}` in {}, and `{}` in {}", key, here[key], to_string(original),
                           there[key], to_string(copy));
    }
  }
  return "";
}

}  // namespace

std::string base_name(const std::string& topic) { return topic.substr(topic.rfind('.') + 1); }

bool is_rescued(const Model& model, RecordId id) {
  return std::ranges::any_of(model.logs, [id](const auto& entry) {
    return std::ranges::any_of(entry.second.find(id), [](const Entry* each) { return each->rescues > 0; });
  });
}

void check_switched_arrival(const Model& model, const LogName& name, const SeenRecord& record) {
  const Log& log = model.logs.at(name);
  const Written& written = model.record(record.id);
  const std::string what =
      fmt::format("{} offset {} is {}", to_string(name), record.offset.value, model.describe(record.id));
  if (record.content != written.content) return fail("changed: {}", what);
  if (base_name(name.partition.topic) != written.origin.partition.topic ||
      name.partition.partition != written.origin.partition.partition)
    return fail("misrouted: {}", what);
  if (name != written.origin && !model.logs.at(written.origin).has_had(record.id))
    return fail("uncommitted: {}", what);
  // A replay adds the record again, and says so in its headers.
  const auto is_same = [&](const Entry* earlier) {
    return earlier->rescues == record.rescues && earlier->replays == record.replays;
  };
  if (!log.is_compacted && std::ranges::any_of(log.find(record.id), is_same))
    fail("repeated: {} again", what);
}

std::string find_unaccounted(const Model& model, const std::string& copy_prefix) {
  for (const auto& [name, log] : model.logs) {
    if (!log.undecided.empty()) return fmt::format("{} has an open transaction", to_string(name));
    const std::string& topic = name.partition.topic;
    if (log.is_compacted) {
      if (name.site != "A" || topic != base_name(topic)) continue;
      std::string difference =
          compare_tables(model, name, {"B", {copy_prefix + topic, name.partition.partition}});
      if (!difference.empty()) return difference;
      continue;
    }
    for (const Entry& entry : log.history) {
      const bool is_on_both = site_has(model, "A", entry.id) && site_has(model, "B", entry.id);
      if (!is_on_both && !is_rescued(model, entry.id))
        return fmt::format("lost: {} is on one site alone, and was not rescued", model.describe(entry.id));
    }
  }
  return "";
}

}  // namespace twinlog::simulation
