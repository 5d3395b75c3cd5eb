#include "tests/simulation/table_checks.h"

#include <algorithm>

#include "tests/simulation/runtime/scheduler.h"
#include "tests/simulation/switch_checks.h"

namespace twinlog::simulation {
namespace {

// Whether some log of that partition ends, for this key, with a tombstone that has been cleaned.
bool was_deleted(const Model& model, const LogName& name, const std::string& key) {
  return std::ranges::any_of(model.logs, [&](const auto& other) {
    const auto& [topic, partition] = other.first.partition;
    if (base_name(topic) != name.partition.topic || partition != name.partition.partition) return false;
    const Entry* last = nullptr;
    for (const Entry& entry : other.second.history) {
      if (!entry.is_lost() && model.record(entry.id).content.key == key) last = &entry;
    }
    return last != nullptr && !last->is_present && !model.record(last->id).content.value;
  });
}

// Looks either at the keys that live on since their tombstone was cleaned, or at all others.
std::string compare_tables(const Model& model, const LogName& original, const LogName& copy,
                           bool of_deleted) {
  auto here = table_in(model, model.logs.at(original));
  auto there = table_in(model, model.logs.at(copy));
  for (const auto& table : {here, there}) {
    for (const auto& [key, record] : table) {
      if (here[key] == there[key]) continue;
      if (of_deleted == ((here[key].empty() || there[key].empty()) && was_deleted(model, original, key)))
        return fmt::format("{} is `{}` in {}, and `{}` in {}", key, here[key], to_string(original),
                           there[key], to_string(copy));
    }
  }
  return "";
}

std::string find_different_key(const Model& model, const std::string& copy_prefix, bool of_deleted) {
  for (const auto& [name, log] : model.logs) {
    const auto& [topic, partition] = name.partition;
    if (!log.is_compacted || name.site != "A" || topic != base_name(topic)) continue;
    std::string difference = compare_tables(model, name, {"B", {copy_prefix + topic, partition}}, of_deleted);
    if (!difference.empty()) return difference;
  }
  return "";
}

}  // namespace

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

void name_repeated_tombstones(Model& model, const LogName& name, Reading& reading) {
  reading.undecided.erase(no_record_yet);
  for (SeenRecord& record : reading.records) {
    if (record.id != no_record_yet) continue;
    const auto is_same = [&](const Written& written) {
      return written.content == record.content &&
             written.origin.partition.partition == name.partition.partition &&
             base_name(written.origin.partition.topic) == base_name(name.partition.topic);
    };
    record.id = std::ranges::find_if(model.records, is_same) - model.records.begin();
    if (record.id < model.next_id()) continue;
    // After a forced failback B loses the keys that it alone had. The comparison of the tables checks that.
    const bool follows_a = name.site == "B" && !model.forced_failbacks.empty();
    if (!follows_a && !was_deleted(model, name, record.content.key))
      fail("deleted: {} in {}, which no application did", record.content.key, to_string(name));
    model.write(name, record.content);
  }
}

std::string find_changed_key(const Model& model, const std::string& copy_prefix) {
  return find_different_key(model, copy_prefix, false);
}

std::string find_undeleted_key(const Model& model, const std::string& copy_prefix) {
  return find_different_key(model, copy_prefix, true);
}

}  // namespace twinlog::simulation
