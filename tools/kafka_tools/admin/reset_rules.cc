#include "tools/kafka_tools/admin/reset_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/config/values.h"
#include "tools/kafka_tools/admin/option_values.h"

namespace twinlog::mirror::admin {
namespace {

using properties::trim;

std::string unquoted(std::string_view field) {
  field = trim(field);
  if (field.size() < 2 || !field.starts_with('"') || !field.ends_with('"')) return std::string{field};
  return fmt::format("{}", fmt::join(split(field.substr(1, field.size() - 2), "\"\""), "\""));
}

std::string as_field(const std::string& field) {
  if (field.find_first_of(",\" \t\r\n") == std::string::npos) return field;
  return fmt::format("\"{}\"", fmt::join(split(field, "\""), "\"\""));
}

// Only the group can hold a comma, so the fields are counted from the end.
void read_row(std::string_view line, OffsetPlan& plan) {
  const std::vector<std::string_view> fields = split(line, ",");
  if (fields.size() < 3) throw Error("write TOPIC,PARTITION,OFFSET or GROUP,TOPIC,PARTITION,OFFSET");
  const auto last = fields.end() - 3;
  const std::string group = unquoted(fmt::format("{}", fmt::join(fields.begin(), last, ",")));
  const std::int64_t index = parse_number(unquoted(last[1]), "the partition", 0, max_int32);
  const TopicPartition partition{unquoted(last[0]), static_cast<std::int32_t>(index)};
  const Offset offset{parse_number(unquoted(last[2]), "the offset", 0)};
  if (!plan[group].emplace(partition, offset).second)
    throw Error("this partition has an earlier line; remove one");
}

}  // namespace

std::optional<Offset> new_offset(const Destination& to, const PartitionFacts& facts) {
  const auto within_log = [&](Offset offset) { return std::max(facts.start, std::min(offset, facts.end)); };
  switch (to.kind) {
    case Destination::Kind::earliest: return facts.start;
    case Destination::Kind::latest: return facts.end;
    case Destination::Kind::current: return facts.committed.known() ? within_log(facts.committed) : facts.end;
    case Destination::Kind::offset: return within_log(Offset{to.number});
    case Destination::Kind::time: return facts.at_time.known() ? facts.at_time : facts.end;
    case Destination::Kind::shift: break;
  }
  if (!facts.committed.known()) return std::nullopt;
  return within_log(std::min(facts.committed, Offset{max_count}) + to.number);
}

PartitionChoice choose_partitions(const std::vector<std::string>& items) {
  PartitionChoice choice;
  std::set<std::string> whole;
  for (const std::string_view item : items) {
    const std::size_t colon = item.find(':');
    const std::string topic{trim(item.substr(0, colon))};
    if (topic.empty()) throw Error("--topic takes TOPIC or TOPIC:PARTITION,PARTITION");
    std::set<std::int32_t>& partitions = choice[topic];
    if (colon == std::string_view::npos) {
      whole.insert(topic);
      continue;
    }
    for (const std::string_view index : split(item.substr(colon + 1), ","))
      partitions.insert(
          static_cast<std::int32_t>(parse_number(index, "each partition in --topic", 0, max_int32)));
  }
  for (const std::string& topic : whole) choice[topic].clear();
  return choice;
}

OffsetPlan parse_plan(std::string_view text, const std::string& path) {
  OffsetPlan plan;
  int number = 0;
  for (const std::string_view line : split(text, "\n")) {
    ++number;
    try {
      if (!trim(line).empty()) read_row(trim(line), plan);
    } catch (const Error& fault) {
      throw Error("{}:{}: {}", path, number, fault.what());
    }
  }
  if (plan.empty()) throw Error("{} holds no offsets; make it with --export", path);
  return plan;
}

std::string to_csv(const OffsetPlan& plan, bool with_groups) {
  std::string text;
  for (const auto& [group, offsets] : plan) {
    for (const auto& [each, offset] : offsets) {
      if (with_groups) text += as_field(group) + ',';
      text += fmt::format("{},{},{}\n", each.topic, each.partition, offset.value);
    }
  }
  return text;
}

}  // namespace twinlog::mirror::admin
