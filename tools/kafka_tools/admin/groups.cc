#include "tools/kafka_tools/admin/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/client/group_admin.h"
#include "common/client/groups.h"
#include "common/client/offsets.h"
#include "common/config/values.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

using client::GroupDescription;
using client::GroupMember;
using properties::lower_case;

constexpr auto group_states = std::to_array<std::string_view>(
    {"Stable", "Empty", "PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling", "Dead"});

Task<client::GroupList> list_all(client::Cluster& cluster) {
  client::GroupList list = co_await client::list_consumer_groups(cluster);
  throw_if_failed(list.failure);
  co_return list;
}

// "orders:0,1 payments:2", as --topic takes them.
std::string text_of(const std::set<TopicPartition>& partitions) {
  std::string text;
  const std::string* topic = nullptr;
  for (const TopicPartition& each : partitions) {
    const bool goes_on = topic != nullptr && *topic == each.topic;
    text += goes_on ? "," : fmt::format("{}{}:", text.empty() ? "" : " ", each.topic);
    text += std::to_string(each.partition);
    topic = &each.topic;
  }
  return text;
}

Task<> add_offsets(client::Cluster& cluster, const std::string& group, const GroupDescription& described,
                   report::Report& output) {
  const client::CommittedOffsets committed_offsets =
      co_await client::with_retries(client::fetch_committed_offsets, cluster, group);
  std::map<TopicPartition, const GroupMember*> readers;
  for (const auto& [partition, committed] : committed_offsets) readers[partition] = nullptr;
  for (const GroupMember& member : described.members) {
    for (const TopicPartition& partition : member.assigned) readers[partition] = &member;
  }
  std::vector<TopicPartition> partitions;
  for (const auto& [partition, reader] : readers) partitions.push_back(partition);
  const client::ListedOffsets ends =
      co_await client::list_offsets(cluster, partitions, protocol::latest_timestamp);

  std::vector<std::string> unknown;
  for (const auto& [partition, reader] : readers) {
    const Offset at =
        committed_offsets.contains(partition) ? committed_offsets.at(partition).offset : Offset{};
    const Offset end = ends.at(partition).offset;
    if (!end.known()) unknown.push_back(to_string(partition));
    const auto of_reader = [reader = reader](std::string GroupMember::* text) {
      return reader != nullptr ? report::Cell{reader->*text} : report::Cell{};
    };
    output.tables.front().add({{"group", group},
                               {"topic", partition.topic},
                               {"partition", partition.partition},
                               {"current_offset", at},
                               {"log_end_offset", end},
                               {"lag", at.known() && end.known() ? report::Cell{end - at} : report::Cell{}},
                               {"consumer_id", of_reader(&GroupMember::id)},
                               {"host", of_reader(&GroupMember::host)},
                               {"client_id", of_reader(&GroupMember::client_id)}});
  }
  if (!unknown.empty())
    output.warnings.push_back(fmt::format("no leader tells the end of {}", report::some_of(unknown)));
}

}  // namespace

Error no_such_group(const client::Cluster& cluster, const std::string& group) {
  return Error("site {} has no group {}; see `twinlog groups --list`", cluster.alias(), group);
}

Task<bool> require_idle(client::Cluster& cluster, const std::string& group) {
  const std::optional<GroupDescription> described =
      co_await client::with_retries(client::describe_group, cluster, group);
  if (described && !described->members.empty()) {
    throw Error("group {} has {}; stop its consumers first", group,
                report::count_of(std::ssize(described->members), "member"));
  }
  co_return described.has_value();
}

Task<> for_each_group(client::Cluster& cluster, GroupChoice groups, report::Report& output,
                      const std::function<Task<>(const std::string&)>& step) {
  if (groups.empty()) {
    const client::GroupList list = co_await client::with_retries(list_all, cluster);
    groups = list.groups;
  }
  for (const std::string& group : groups) {
    try {
      co_await step(group);
    } catch (const Error& failure) {
      if (failure.is(ErrorKind::unreachable)) {
        output.failures.push_back(fmt::format("stopped at group {}: {}", group, failure.what()));
        co_return;
      }
      output.failures.emplace_back(failure.what());
    }
  }
}

Task<report::Report> list_groups(client::Cluster& cluster,
                                 const std::optional<std::vector<std::string>>& states) {
  std::set<std::string> wanted;
  for (const std::string& state : states.value_or(std::vector<std::string>{})) {
    if (std::ranges::count(group_states, lower_case(state), lower_case) == 0)
      throw Error("--state takes any of {}", fmt::join(group_states, ", "));
    wanted.insert(lower_case(state));
  }
  const client::GroupList list = co_await client::with_retries(list_all, cluster);
  const std::vector<std::string> names{list.groups.begin(), list.groups.end()};
  if (!states) co_return report::list_of("group", names);
  report::Table table{"groups"};
  for (const auto& [group, state] : list.states) {
    if (state.empty())
      throw Error("brokers before Kafka 2.6 list no states; use --describe --all-groups --state");
    if (wanted.empty() || wanted.contains(lower_case(state))) table.add({{"group", group}, {"state", state}});
  }
  report::Report output;
  output.tables.push_back(std::move(table));
  co_return output;
}

Task<report::Report> describe_groups(client::Cluster& cluster, const GroupChoice& groups, GroupView view) {
  report::Report output;
  constexpr std::array names{"offsets", "members", "groups"};
  report::Table& table = output.tables.emplace_back(report::Table{names.at(static_cast<std::size_t>(view))});
  const std::function<Task<>(const std::string&)> describe = [&](const std::string& group) -> Task<> {
    const std::optional<GroupDescription> found =
        co_await client::with_retries(client::describe_group, cluster, group);
    if (!found) throw no_such_group(cluster, group);
    if (view == GroupView::offsets) {
      co_await add_offsets(cluster, group, *found, output);
    } else if (view == GroupView::state) {
      table.add({{"group", group},
                 {"coordinator", found->coordinator},
                 {"protocol", found->protocol},
                 {"assignment_strategy", found->assignor},
                 {"state", found->state},
                 {"members", found->members.size()}});
    } else {
      for (const GroupMember& each : found->members) {
        table.add({{"group", group},
                   {"consumer_id", each.id},
                   {"group_instance_id", each.instance_id},
                   {"host", each.host},
                   {"client_id", each.client_id},
                   {"partitions", each.assigned.size()},
                   {"assignment", text_of(each.assigned)}});
      }
    }
  };
  co_await for_each_group(cluster, groups, output, describe);
  if (table.rows.empty() && output.failures.empty()) output.summary = fmt::format("No {}.", table.name);
  co_return output;
}

Task<report::Report> remove_groups(client::Cluster& cluster, const GroupChoice& groups) {
  report::Report output;
  std::vector<std::string> deleted;
  const std::function<Task<>(const std::string&)> remove = [&](const std::string& group) -> Task<> {
    const bool exists = co_await require_idle(cluster, group);
    if (!exists) throw no_such_group(cluster, group);
    co_await client::with_retries(client::delete_group, cluster, group);
    deleted.push_back(group);
  };
  co_await for_each_group(cluster, groups, output, remove);
  output.tables = report::list_of("group", deleted).tables;
  output.plain = "";
  for (const std::string& group : deleted)
    *output.plain += fmt::format("Deleted group {}.\n", report::Cell{group}.text());
  co_return output;
}

}  // namespace twinlog::mirror::admin
