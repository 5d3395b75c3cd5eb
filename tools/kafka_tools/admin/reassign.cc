#include "tools/kafka_tools/admin/reassign.h"

#include "common/client/by_topic.h"
#include "common/protocol/messages/alter_partition_reassignments.h"
#include "common/protocol/messages/list_partition_reassignments.h"
#include "tools/kafka_tools/admin/configs.h"
#include "tools/kafka_tools/admin/run_on_site.h"
#include "tools/kafka_tools/admin/topic_choice.h"

namespace twinlog::mirror::admin {
namespace {

using client::Cluster;
using protocol::ConfigResourceType;
using OngoingReassignments =
    std::map<TopicPartition, protocol::ListPartitionReassignmentsResponse::Partition>;

constexpr const char* leader_rate = "leader.replication.throttled.rate";
constexpr const char* follower_rate = "follower.replication.throttled.rate";
constexpr const char* leader_replicas = "leader.replication.throttled.replicas";
constexpr const char* follower_replicas = "follower.replication.throttled.replicas";

struct Layout {
  Racks brokers;               // Those that run.
  ReplicaPlan before;          // Of what was asked about, without the replicas that are being added.
  ReplicaPlan after;           // The same, once what is under way is done.
  OngoingReassignments moves;  // All that are under way.
};

Task<OngoingReassignments> list_ongoing(Cluster& cluster) {
  const protocol::ListPartitionReassignmentsRequest request;
  const auto connection = co_await cluster.controller();
  const auto response = co_await connection->call(request);
  throw_if_rejected({response.error_code, response.error_message}, "list the reassignments");
  OngoingReassignments moves;
  for (const auto& topic : response.topics) {
    for (const auto& partition : topic.partitions) moves[{topic.name, partition.partition_index}] = partition;
  }
  co_return moves;
}

Task<Layout> find_layout(Cluster& cluster, const Reassignment& wanted) {
  std::set<std::string> topics = wanted.topics;
  for (const auto& [name, replicas] : wanted.plan) topics.insert(name.topic);
  const std::vector<std::string> names{topics.begin(), topics.end()};
  Layout layout;
  layout.moves = co_await list_ongoing(cluster);
  // The same broker as for the reassignments, so that it is no further behind.
  const client::TopicLayouts described = co_await cluster.describe_at(cluster.controller_id(), names);
  layout.brokers = cluster.racks();
  for (const auto& [topic, found] : described) {
    throw_if_rejected({found.error}, "describe " + topic);
    for (const TopicPartition& name : found.partitions(topic)) {
      if (!wanted.plan.empty() && !wanted.plan.contains(name)) continue;
      const auto move = layout.moves.find(name);
      layout.before[name] = layout.after[name] = found.replicas[static_cast<std::size_t>(name.partition)];
      if (move == layout.moves.end()) continue;
      layout.before[name] = without(move->second.replicas, move->second.adding_replicas);
      layout.after[name] = without(move->second.replicas, move->second.removing_replicas);
    }
  }
  for (const auto& [name, replicas] : wanted.plan) {
    if (!layout.before.contains(name))
      throw Error("there is no partition {}; see `twinlog topics --describe`", to_string(name));
  }
  co_return layout;
}

ReplicaPlan plan_for(const Reassignment& wanted, const Layout& layout) {
  if (!wanted.plan.empty()) return wanted.plan;
  // Such a command is there to change the throttle.
  if (wanted.brokers.empty() && !wanted.factor && layout.after != layout.before) return layout.after;
  Racks chosen = wanted.brokers.empty() ? layout.brokers : Racks{};
  for (const BrokerId broker : wanted.brokers) {
    if (!layout.brokers.contains(broker))
      throw Error("broker {} is not running: start it, or leave it out", broker.value);
    chosen[broker] = layout.brokers.at(broker);
  }
  for (auto& [broker, rack] : chosen) rack = wanted.ignores_racks ? "" : rack;
  return propose(layout.after, chosen, wanted.factor);
}

report::Table table_of(const Layout& layout, const ReplicaPlan& plan) {
  report::Table table{"partitions"};
  for (const auto& [name, replicas] : plan)
    table.add({{"topic", name.topic},
               {"partition", name.partition},
               {"current", to_string(layout.before.at(name))},
               {"proposed", to_string(replicas)}});
  return table;
}

Task<> configure(Cluster& cluster, ConfigResourceType type, std::string name,
                 const client::ConfigChanges& changes) {
  const Entity entity{type, std::move(name)};
  co_await client::with_retries(alter_entity, cluster, entity, changes);
}

Task<> set_throttles(Cluster& cluster, const Layout& layout, const ReplicaPlan& plan, std::int64_t rate) {
  std::map<std::string, client::ConfigChanges> by_topic;
  const auto add = [&](const TopicPartition& name, const char* key, const Replicas& brokers) {
    std::optional<std::string>& list = by_topic[name.topic][key];
    for (const BrokerId broker : brokers)
      list = fmt::format("{}{}:{}", list ? *list + ',' : "", name.partition, broker.value);
  };
  for (const auto& [name, replicas] : plan) {
    add(name, leader_replicas, layout.before.at(name));
    add(name, follower_replicas, without(replicas, layout.before.at(name)));
  }
  for (const auto& [name, move] : layout.moves) {
    if (plan.contains(name)) continue;
    add(name, leader_replicas, without(move.replicas, move.adding_replicas));
    add(name, follower_replicas, move.adding_replicas);
  }
  for (const auto& [topic, changes] : by_topic)
    co_await configure(cluster, ConfigResourceType::topic, topic, changes);
  const client::ConfigChanges rates{{leader_rate, std::to_string(rate)},
                                    {follower_rate, std::to_string(rate)}};
  for (const auto& [broker, rack] : layout.brokers)
    co_await configure(cluster, ConfigResourceType::broker, std::to_string(broker.value), rates);
}

Task<> clear_throttles(Cluster& cluster, const Layout& layout) {
  std::set<std::string> topics;
  for (const auto& [name, replicas] : layout.before) topics.insert(name.topic);
  const client::ConfigChanges no_replicas{{leader_replicas, std::nullopt}, {follower_replicas, std::nullopt}};
  const client::ConfigChanges no_rates{{leader_rate, std::nullopt}, {follower_rate, std::nullopt}};
  for (const std::string& topic : topics)
    co_await configure(cluster, ConfigResourceType::topic, topic, no_replicas);
  for (const auto& [broker, rack] : layout.brokers)
    co_await configure(cluster, ConfigResourceType::broker, std::to_string(broker.value), no_rates);
}

// An empty list of replicas cancels. Returns how many were accepted.
Task<std::int64_t> alter(Cluster& cluster, const ReplicaPlan& plan, report::Report& output) {
  protocol::AlterPartitionReassignmentsRequest request;
  for (const auto& [name, replicas] : plan)
    client::entry_for(request.topics, name.topic)
        .partitions.push_back({name.partition, replicas.empty() ? std::nullopt : std::optional{replicas}});
  const auto connection = co_await cluster.controller();
  const auto response = co_await connection->call(request);
  throw_if_rejected({response.error_code, response.error_message}, "reassign partitions");
  std::int64_t accepted = 0;
  for (const auto& topic : response.responses) {
    for (const auto& [index, error, message] : topic.partitions) {
      const client::ApiError outcome{error, message};
      if (!outcome.ok())
        output.failures.push_back(
            failure_of(outcome, "reassign " + to_string(TopicPartition{topic.name, index})));
      accepted += outcome.ok() ? 1 : 0;
    }
  }
  co_return accepted;
}

}  // namespace

Task<report::Report> generate_reassignment(Cluster& cluster, const Reassignment& wanted) {
  const Layout layout = co_await find_layout(cluster, wanted);
  const ReplicaPlan plan = plan_for(wanted, layout);
  report::Report output;
  output.tables.push_back(table_of(layout, plan));
  output.plain = fmt::format(
      "Current partition replica assignment\n{}\n\nProposed partition reassignment configuration\n{}\n",
      to_json(layout.before), to_json(plan));
  co_return output;
}

Task<report::Report> execute_reassignment(Cluster& cluster, const Reassignment& wanted) {
  const Layout layout = co_await client::with_retries(find_layout, cluster, wanted);
  const ReplicaPlan plan = plan_for(wanted, layout);
  if (!layout.moves.empty() && !wanted.is_additional)
    throw Error("{} being reassigned already: wait, or add --additional",
                report::count_of(std::ssize(layout.moves), "partition") +
                    (layout.moves.size() == 1 ? " is" : " are"));
  for (const auto& [name, replicas] : plan) {
    if (wanted.keeps_factor && replicas.size() != layout.before.at(name).size())
      throw Error("the plan changes the replication factor of {}, which the options forbid", to_string(name));
    for (const BrokerId broker : without(replicas, layout.after.at(name))) {
      if (!layout.brokers.contains(broker) && !has(layout.before.at(name), broker))
        throw Error("the plan puts {} on broker {}, which is not running: start it, or change the plan",
                    to_string(name), broker.value);
    }
  }
  if (wanted.throttle) co_await set_throttles(cluster, layout, plan, *wanted.throttle);
  ReplicaPlan changes = plan;
  std::erase_if(changes, [&](const auto& entry) { return entry.second == layout.after.at(entry.first); });
  report::Report output;
  std::int64_t started = 0;
  if (!changes.empty()) started = co_await alter(cluster, changes, output);
  output.tables.push_back(table_of(layout, plan));
  output.summary = fmt::format(
      "Started reassigning {}.{}", report::count_of(started, "partition"),
      wanted.throttle ? " The throttle is set. Run --verify until all is complete, which removes it." : "");
  output.plain = fmt::format(
      "Current partition replica assignment\n\n{}\n\nTo go back, give that as "
      "--reassignment-json-file.\n{}\n",
      to_json(layout.before), output.summary);
  co_return output;
}

Task<report::Report> verify_reassignment(Cluster& cluster, const Reassignment& wanted) {
  const Layout layout = co_await find_layout(cluster, wanted);
  report::Report output{.plain = "Status of partition reassignment:\n"};
  report::Table table{"partitions"};
  for (const auto& [name, replicas] : layout.before) {
    const bool differs = !wanted.plan.empty() && wanted.plan.at(name) != replicas;
    const std::string_view state = layout.moves.contains(name) ? "still in progress"
                                   : differs                   ? "not as planned"
                                                               : "completed";
    table.add({{"topic", name.topic},
               {"partition", name.partition},
               {"replicas", to_string(replicas)},
               {"state", state}});
    *output.plain += fmt::format("Reassignment of partition {} is {}.\n", to_string(name), state);
    if (differs && !layout.moves.contains(name)) {
      output.failures.push_back(fmt::format("{} is on {}, not {}, and is not moving: run --execute",
                                            to_string(name), to_string(replicas),
                                            to_string(wanted.plan.at(name))));
    }
  }
  output.tables.push_back(std::move(table));
  if (!layout.moves.empty() || wanted.keeps_throttles) co_return output;
  co_await clear_throttles(cluster, layout);
  *output.plain += "Any throttles have been removed.\n";
  co_return output;
}

Task<report::Report> cancel_reassignment(Cluster& cluster, const Reassignment& wanted) {
  const Layout layout = co_await client::with_retries(find_layout, cluster, wanted);
  ReplicaPlan cancellations;
  for (const auto& [name, move] : layout.moves) {
    if (layout.before.contains(name)) cancellations[name] = {};
  }
  report::Report output;
  std::int64_t cancelled = 0;
  if (!cancellations.empty()) cancelled = co_await alter(cluster, cancellations, output);
  if (cancelled == std::ssize(layout.moves) && !wanted.keeps_throttles)
    co_await clear_throttles(cluster, layout);
  output.summary = fmt::format("Cancelled the reassignment of {}.", report::count_of(cancelled, "partition"));
  co_return output;
}

Task<report::Report> list_reassignments(Cluster& cluster) {
  const OngoingReassignments moves = co_await list_ongoing(cluster);
  report::Table table{"reassignments"};
  for (const auto& [name, move] : moves) {
    table.add({{"topic", name.topic},
               {"partition", name.partition},
               {"replicas", to_string(move.replicas)},
               {"adding", to_string(move.adding_replicas)},
               {"removing", to_string(move.removing_replicas)}});
  }
  report::Report output;
  output.tables.push_back(std::move(table));
  if (moves.empty()) output.summary = "No partition is being reassigned.";
  co_return output;
}

}  // namespace twinlog::mirror::admin
