#include "mirror/ops/failover/switch_result.h"

#include <fmt/format.h>
#include "common/protocol/names.h"

namespace twinlog::mirror {
namespace {

using report::Table;

Table promoted_table(const std::vector<PromotedLink>& links) {
  Table table{"links"};
  for (const PromotedLink& link : links) {
    std::optional<std::string> may_be_lost;
    if (link.unplaced)
      may_be_lost = fmt::format("all from {}offset {}", *link.unplaced > 0 ? "about " : "",
                                (link.copied_to + *link.unplaced).value);
    table.add({{"topic", link.source.topic},
               {"partition", link.source.partition},
               {"target_topic", link.target_topic},
               {"last_copied", link.last_copied},
               {"target_end", link.target_end},
               {"lag", link.lag},
               {"unplaced", link.unplaced},
               {"may_be_lost", may_be_lost}});
  }
  return table;
}

Table returning_table(const std::vector<ReturningLink>& links) {
  Table table{"links"};
  for (const auto& [on_target, home_topic, from, offsets] : links)
    table.add({{"topic", on_target.topic},
               {"partition", on_target.partition},
               {"home_topic", home_topic},
               {"from", from},
               {"offsets", offsets}});
  return table;
}

std::string_view state_of(const Rescue& rescue) {
  if (rescue.open_records() > 0) return rescue.is_unread() ? "unread" : "read";
  if (rescue.ending == Rescue::Ending::merged) return "merged";
  return rescue.ending == Rescue::Ending::replayed ? "replayed" : "dismissed";
}

// Empty unless the records differ in their state.
std::string states_of(const Rescue& rescue) {
  std::vector<std::string> parts;
  const auto add = [&parts](std::int64_t records, std::string_view state) {
    if (records > 0) parts.push_back(fmt::format("{} {}", records, state));
  };
  add(rescue.ended_records - rescue.dismissed_records, rescue.is_compacted ? "merged" : "replayed");
  add(rescue.dismissed_records, "dismissed");
  add(rescue.open_records(), state_of(rescue));
  return parts.size() > 1 ? fmt::format("{}", fmt::join(parts, ", ")) : "";
}

Table rescued_table(const std::vector<NamedRescue>& rescues) {
  Table table{"rescued"};
  for (const auto& [name, rescue] : rescues) {
    if (rescue.records == 0) continue;
    const bool is_open = rescue.open_records() > 0;
    table.add({{"topic", name.partition.topic},
               {"partition", name.partition.partition},
               {"first", rescue.first},
               {"last", rescue.last},
               {"records", rescue.records},
               {"saved_to", rescue.saved_to},
               {"state", state_of(rescue)},
               {"of_which", states_of(rescue)},
               {"missed_by", is_open ? report::some_of(rescue.groups_that_miss()) : ""},
               {"read_by", is_open ? report::some_of(rescue.groups_that_read()) : ""}});
  }
  return table;
}

Table lost_table(const std::vector<NamedRescue>& rescues) {
  Table table{"lost"};
  for (const auto& [name, rescue] : rescues) {
    for (const auto& [first, end] : rescue.lost)
      table.add({{"topic", name.partition.topic},
                 {"partition", name.partition.partition},
                 {"first", first},
                 {"last", end.known() ? end - 1 : end}});
  }
  return table;
}

Table fences_table(const std::vector<FenceReport>& fences) {
  Table table{"fences"};
  for (const FenceReport& fence : fences) {
    const std::string_view limit = fence.by_acls ? "super users are not bound" : "";
    table.add({{"site", fence.site},
               {"topic", fence.topic},
               {"fenced", fence.gap.empty()},
               {"denied", fmt::format("{}", fmt::join(fence.denied, ", "))},
               {"note", fence.gap.empty() ? limit : fence.gap}});
  }
  return table;
}

Table acls_table(const std::map<std::string, AclChanges>& sites) {
  using enum protocol::ResourceType;
  const std::map<protocol::ResourceType, std::string_view> types{
      {topic, "topic"}, {group, "group"}, {cluster, "cluster"}, {transactional_id, "transactional id"}};
  const std::map operations(protocol::operation_names.begin(), protocol::operation_names.end());
  Table table{"acls"};
  for (const auto& [site, changes] : sites) {
    for (const client::Acls* acls : {&changes.added, &changes.removed}) {
      for (const client::Acl& acl : *acls) {
        const std::string_view* operation = find_in(operations, acl.operation);
        table.add({{"site", site},
                   {"change", acls == &changes.added ? "added" : "removed"},
                   {"principal", acl.principal},
                   {"host", acl.host},
                   {"permission", acl.permission == protocol::AclPermission::allow ? "Allow" : "Deny"},
                   {"operation", operation == nullptr ? "Unknown" : *operation},
                   {"type", types.at(acl.type)},
                   {"resource", acl.resource},
                   {"prefixed", acl.pattern == protocol::PatternType::prefixed}});
      }
    }
  }
  return table;
}

Table list_table(std::string name, const std::vector<std::string>& topics) {
  Table table{std::move(name)};
  for (const std::string& topic : topics) table.add({{"topic", topic}});
  return table;
}

std::vector<Table> tables_of(const SwitchResult& result) {
  switch (result.is_forced ? Operation::failover : result.operation) {
    case Operation::failover:
      return {promoted_table(result.promoted), table_of(result.groups), fences_table(result.fences),
              acls_table(result.acls)};
    case Operation::reverse:
      return {returning_table(result.returning), rescued_table(result.rescues), lost_table(result.rescues),
              fences_table(result.fences)};
    case Operation::failback:
      return {returning_table(result.returning), rescued_table(result.rescues), lost_table(result.rescues),
              table_of(result.groups),           fences_table(result.fences),   acls_table(result.acls)};
    case Operation::replay:
    case Operation::dismiss: return {rescued_table(result.rescues), lost_table(result.rescues)};
    case Operation::retire:
      return {list_table("topics", result.topics), list_table("removed", result.removed)};
    default: return {list_table("topics", result.topics)};
  }
}

std::vector<std::string> describe_losses(const std::vector<NamedRescue>& rescues) {
  std::vector<std::string> losses;
  for (const auto& [name, rescue] : rescues) {
    for (const auto& [first, end] : rescue.lost) {
      losses.push_back(
          end.known()
              ? fmt::format("offsets {}-{} of {}", first.value, end.value - 1, to_string(name.partition))
              : fmt::format("any from offset {} of {}", first.value, to_string(name.partition)));
    }
  }
  return losses;
}

}  // namespace

std::string describe_rescues(const std::vector<NamedRescue>& rescues) {
  std::int64_t records = 0;
  for (const auto& [name, rescue] : rescues) records += rescue.records;
  const std::vector<std::string> losses = describe_losses(rescues);
  return (records == 0 ? "" : fmt::format(" Rescued {}.", report::count_of(records, "record"))) +
         (losses.empty() ? "" : fmt::format(" Lost: {}.", report::some_of(losses)));
}

std::string describe_unread(const std::vector<NamedRescue>& rescues) {
  const auto is_unread = [](const NamedRescue& each) { return each.second.is_unread(); };
  return std::ranges::any_of(rescues, is_unread)
             ? " Groups have not read all that was rescued: see `twinlog rescued`."
             : "";
}

report::Report report_of(const SwitchResult& result) {
  report::Report output{.facts = {{"source", result.source},
                                  {"target", result.target},
                                  {"applied", result.is_applied},
                                  {"era", result.era}},
                        .tables = tables_of(result),
                        .warnings = result.warnings,
                        .summary = result.summary};
  for (Table& table : output.tables) {
    if (!result.is_applied) table.headings = {{"moved", "will move"}, {"fenced", "will fence"}};
  }
  if (result.operation == Operation::failover || result.operation == Operation::failback)
    output.facts.emplace_back("forced", result.is_forced);
  std::map<std::string, std::vector<std::string>> unfenced;  // By site.
  for (const FenceReport& fence : result.fences) {
    if (!fence.gap.empty()) unfenced[fence.site].push_back(fence.topic);
  }
  for (const auto& [site, topics] : unfenced) {
    output.warnings.push_back(
        fmt::format("{} cannot be fenced for {}, so applications can still write there; `twinlog status` "
                    "reports such writes",
                    site, report::some_of(topics)));
  }
  if (const std::vector<std::string> losses = describe_losses(result.rescues); !losses.empty())
    output.warnings.push_back(
        "records are lost, since they were never copied and their site no longer has them: " +
        report::some_of(losses));
  return output;
}

}  // namespace twinlog::mirror
