#include <fmt/format.h>

#include "common/client/group_admin.h"
#include "common/client/groups.h"
#include "common/client/offsets.h"
#include "tools/kafka_tools/admin/groups.h"
#include "tools/kafka_tools/admin/run_on_site.h"
#include "tools/kafka_tools/admin/topic_choice.h"

namespace twinlog::mirror::admin {
namespace {

struct OffsetChange {
  Offset from;
  Offset to;
};

using OffsetChanges = std::map<TopicPartition, OffsetChange>;

// Throws Error for a topic or a partition that does not exist.
Task<std::vector<TopicPartition>> chosen_partitions(client::Cluster& cluster, const PartitionChoice& choice) {
  std::vector<std::string> topics;
  for (const auto& [topic, indexes] : choice) topics.push_back(topic);
  const client::TopicLayouts layouts = co_await cluster.describe(topics);
  std::vector<TopicPartition> partitions;
  for (const auto& [topic, indexes] : choice) {
    const client::TopicLayout& layout = layouts.at(topic);
    if (layout.error == protocol::ErrorCode::unknown_topic_or_partition)
      throw Error("{}", no_such_topic(cluster, topic));
    throw_if_rejected({layout.error}, "describe topic " + topic);
    const auto count = static_cast<std::int32_t>(layout.leaders.size());
    if (!indexes.empty() && *indexes.rbegin() >= count)
      throw Error("topic {} has no partition {}; its last is {}", topic, *indexes.rbegin(), count - 1);
    for (std::int32_t index = 0; index < count; ++index) {
      if (indexes.empty() || indexes.contains(index)) partitions.push_back({topic, index});
    }
  }
  co_return partitions;
}

PartitionChoice choice_of(const auto& by_partition) {
  PartitionChoice choice;
  for (const auto& [each, value] : by_partition) choice[each.topic].insert(each.partition);
  return choice;
}

const std::map<TopicPartition, Offset>& lines_for(const OffsetPlan& plan, const std::string& group) {
  const auto found = plan.contains(group) ? plan.find(group) : plan.find("");
  if (found == plan.end()) throw Error("the file has no line for group {}", group);
  return found->second;
}

Task<OffsetChanges> plan_changes(client::Cluster& cluster, const std::string& group, const Reset& reset) {
  const client::CommittedOffsets committed_offsets = co_await client::fetch_committed_offsets(cluster, group);
  PartitionChoice choice = reset.partitions.empty() ? choice_of(committed_offsets) : reset.partitions;
  if (reset.plan) choice = choice_of(lines_for(*reset.plan, group));
  const std::vector<TopicPartition> partitions = co_await chosen_partitions(cluster, choice);
  const client::LogRanges ranges = co_await client::list_ranges(cluster, partitions);
  const auto& [starts, ends] = ranges;
  client::ListedOffsets at_time;
  if (reset.to.kind == Destination::Kind::time)
    at_time = co_await client::list_offsets(cluster, partitions, reset.to.time);

  OffsetChanges moves;
  for (const TopicPartition& partition : partitions) {
    const PartitionFacts facts{.start = starts.at(partition).get(),
                               .end = ends.at(partition).get(),
                               .committed = committed_offsets.contains(partition)
                                                ? committed_offsets.at(partition).offset
                                                : Offset{},
                               .at_time = at_time[partition].get()};
    Destination to = reset.to;
    if (reset.plan) to = {Destination::Kind::offset, lines_for(*reset.plan, group).at(partition).value};
    const std::optional<Offset> offset = new_offset(to, facts);
    if (!offset)
      throw Error("group {} has no committed offset on {} to shift; use --to-offset", group,
                  to_string(partition));
    moves[partition] = {facts.committed, *offset};
  }
  co_return moves;
}

Task<> commit(client::Cluster& cluster, const std::string& group, const OffsetChanges& moves) {
  client::CommittedOffsets committed_offsets;
  for (const auto& [partition, move] : moves) committed_offsets[partition] = {move.to};
  const auto refused = co_await client::commit_offsets(cluster, group, committed_offsets);
  for (const auto& [partition, error] : refused)
    throw_if_rejected({error}, fmt::format("move group {} on {}", group, to_string(partition)));
}

}  // namespace

Task<report::Report> reset_offsets(client::Cluster& cluster, const GroupChoice& groups, const Reset& reset) {
  report::Report output;
  report::Table table{"offsets"};
  OffsetPlan made;
  const std::function<Task<>(const std::string&)> step = [&](const std::string& group) -> Task<> {
    const bool exists = co_await require_idle(cluster, group);
    if (!exists && reset.partitions.empty() && !reset.plan) throw no_such_group(cluster, group);
    // Planned once and then committed as plain offsets, so that a repeat cannot shift twice.
    const OffsetChanges moves = co_await client::with_retries(plan_changes, cluster, group, reset);
    if (reset.executes && !moves.empty()) co_await client::with_retries(commit, cluster, group, moves);
    for (const auto& [each, move] : moves) {
      table.add({{"group", group},
                 {"topic", each.topic},
                 {"partition", each.partition},
                 {"current_offset", move.from},
                 {"new_offset", move.to}});
      made[group][each] = move.to;
    }
  };
  co_await for_each_group(cluster, groups, output, step);

  const std::string count = report::count_of(std::ssize(table.rows), "position");
  if (!table.rows.empty() || output.failures.empty()) {
    output.summary = reset.executes ? fmt::format("Set {}.", count)
                                    : fmt::format("Dry run: add --execute to set {}.", count);
  }
  output.facts.emplace_back("executed", reset.executes);
  output.tables.push_back(std::move(table));
  if (reset.exports) output.plain = to_csv(made, groups.size() != 1);
  co_return output;
}

Task<report::Report> remove_offsets(client::Cluster& cluster, const GroupChoice& groups,
                                    const PartitionChoice& choice) {
  report::Report output;
  report::Table table{"deleted_offsets"};
  const std::vector<TopicPartition> listed =
      co_await client::with_retries(chosen_partitions, cluster, choice);
  const std::set<TopicPartition> partitions{listed.begin(), listed.end()};
  const std::function<Task<>(const std::string&)> step = [&](const std::string& group) -> Task<> {
    const auto described = co_await client::with_retries(client::describe_group, cluster, group);
    if (!described) throw no_such_group(cluster, group);
    const auto refused = co_await client::with_retries(client::delete_offsets, cluster, group, partitions);
    for (const TopicPartition& each : partitions) {
      if (refused.contains(each)) {
        const std::string what = fmt::format("delete the offset of group {} on {}", group, to_string(each));
        output.failures.push_back(failure_of({refused.at(each)}, what));
      } else {
        table.add({{"group", group}, {"topic", each.topic}, {"partition", each.partition}});
      }
    }
  };
  co_await for_each_group(cluster, groups, output, step);
  output.tables.push_back(std::move(table));
  co_return output;
}

}  // namespace twinlog::mirror::admin
