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

// Whether some log of that partition ends, for this key, with a tombstone that has been cleaned.
bool was_deleted(const Model& model, const LogName& name, const std::string& key) {
  return std::ranges::any_of(model.logs, [&](const auto& other) {
    const auto& [topic, partition] = other.first.partition;
    if (base_name(topic) != name.partition.topic || partition != name.partition.partition) return false;
    const Entry* last = nullptr;
    for (const Entry& entry : other.second.history) {
      if (model.record(entry.id).content.key == key) last = &entry;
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

std::string base_name(const std::string& topic) { return topic.substr(topic.rfind('.') + 1); }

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

bool is_rescued(const Model& model, RecordId id) {
  return std::ranges::any_of(model.logs, [id](const auto& entry) {
    return std::ranges::any_of(entry.second.find(id), [](const Entry* each) { return each->rescues > 0; });
  });
}

bool is_replayed(const Model& model, RecordId id) {
  return std::ranges::any_of(model.logs, [id](const auto& entry) {
    return std::ranges::any_of(entry.second.find(id), [](const Entry* each) { return each->replays > 0; });
  });
}

void name_repeated_tombstones(Model& model, const LogName& name, Reading& reading) {
  reading.undecided.erase(no_record_yet);
  for (SeenRecord& record : reading.records) {
    if (record.id != no_record_yet) continue;
    const auto is_same = [&](const Written& written) {
      return written.content == record.content &&
             written.origin.partition.partition == name.partition.partition &&
             written.origin.partition.topic == base_name(name.partition.topic);
    };
    record.id = std::ranges::find_if(model.records, is_same) - model.records.begin();
    if (record.id < model.next_id()) continue;
    if (!was_deleted(model, name, record.content.key))
      fail("deleted: {} in {}, which no application did", record.content.key, to_string(name));
    model.write(name, record.content);
  }
}

void check_switched_arrival(const Model& model, const LogName& name, const SeenRecord& record) {
  const Log& log = model.logs.at(name);
  const Written& written = model.record(record.id);
  const auto what = [&] { return describe_arrival(model, name, record); };
  if (record.content != written.content) return fail("changed: {}", what());
  if (base_name(name.partition.topic) != written.origin.partition.topic ||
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
    return earlier->rescues == record.rescues && earlier->replays == record.replays;
  };
  if (!log.is_compacted && !written.may_repeat && std::ranges::any_of(log.find(record.id), is_same))
    fail("repeated: {} again", what());
}

std::string find_unaccounted(const Model& model, const std::string& copy_prefix) {
  for (const auto& [name, log] : model.logs) {
    if (!log.undecided.empty()) return fmt::format("{} has an open transaction", to_string(name));
    const std::string& topic = name.partition.topic;
    if (log.is_compacted) continue;
    for (const Entry& entry : log.history) {
      const bool is_everywhere =
          site_has(model, "B", entry.id) &&
          (site_has(model, "A", entry.id) || model.retired_topics.contains(base_name(topic)));
      if (!is_everywhere && !is_rescued(model, entry.id) && !model.record(entry.id).is_given_up)
        return fmt::format("lost: {} is on one site alone, and was not rescued", model.describe(entry.id));
    }
  }
  return find_different_key(model, copy_prefix, false);
}

std::string find_undeleted_key(const Model& model, const std::string& copy_prefix) {
  return find_different_key(model, copy_prefix, true);
}

}  // namespace twinlog::simulation
