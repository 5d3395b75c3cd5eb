// One site's brokers and topics, as a client sees them.

#include <fmt/format.h>

#include <algorithm>

#include "common/base/low_replication.h"
#include "common/client/offsets.h"
#include "common/client/partition_sizes.h"
#include "common/client/topics.h"
#include "common/protocol/messages/metadata.h"
#include "console/api/on_site.h"
#include "tools/kafka_tools/admin/option_values.h"
#include "tools/kafka_tools/admin/reassign.h"

namespace twinlog::console {
namespace {

using client::Cluster;
using report::Report;
using Type = Parameter::Type;

constexpr std::int64_t most_partitions = 100'000;

// Unknown if that of any partition is.
std::optional<std::int64_t> size_of(const std::vector<TopicPartition>& partitions,
                                    const std::map<TopicPartition, std::int64_t>& sizes) {
  std::int64_t total = 0;
  for (const TopicPartition& partition : partitions) {
    const std::int64_t* size = mirror::find_in(sizes, partition);
    if (size == nullptr) return std::nullopt;
    total += *size;
  }
  return total;
}

Task<Report> show_site(Cluster& site) {
  const client::TopicLayouts layouts = co_await site.describe_all();
  const std::vector<TopicPartition> all;
  const auto sizes = co_await client::partition_sizes(site, all);
  const std::size_t possible = std::min(site.brokers().size(), LowReplicationTopic::enough_replicas);
  Report output{.facts = {{"cluster_id", site.id()}}};
  report::Table topics{"topics"};
  std::map<BrokerId, std::int64_t> leads;
  std::map<BrokerId, std::int64_t> holds;
  for (const auto& [name, topic] : layouts) {
    std::size_t most = 0;
    std::size_t fewest = possible;
    for (const BrokerId leader : topic.leaders) ++leads[leader];
    for (const Replicas& replicas : topic.replicas) {
      for (const BrokerId broker : replicas) ++holds[broker];
      most = std::max(most, replicas.size());
      fewest = std::min(fewest, replicas.size());
    }
    topics.add({{"topic", name},
                {"partitions", topic.partition_count()},
                {"replicas", most},
                {"under_replicated", topic.under_replicated},
                {"leaderless", std::ranges::count(topic.leaders, BrokerId{})},
                {"internal", topic.is_internal},
                {"size_bytes", size_of(topic.partitions(name), sizes)}});
    if (topic.is_internal && fewest < possible)
      output.warnings.push_back(
          describe(LowReplicationTopic{name, fewest, possible}, site.settings().bootstrap.front()));
  }
  report::Table brokers{"brokers"};
  for (const auto& [id, rack] : site.racks())
    brokers.add({{"id", id},
                 {"address", to_string(site.brokers().at(id))},
                 {"rack", rack.empty() ? report::Cell{} : rack},
                 {"leaders", leads[id]},
                 {"replicas", holds[id]}});
  output.tables = {std::move(brokers), std::move(topics)};
  co_return output;
}

Task<Report> show_topic(Cluster& site, std::string name) {
  const client::TopicLayout layout = co_await site.describe_topic(name);
  if (layout.leaders.empty())
    throw Rejection(Status::not_found, fmt::format("{} shows no such topic", site.alias()));
  const std::vector<TopicPartition> all = layout.partitions(name);
  const client::LogRanges ranges = co_await client::list_ranges(site, all);
  const auto sizes = co_await client::partition_sizes(site, all);
  const std::vector<std::string> just_this{name};
  auto described = co_await client::describe_configs(site, just_this);
  report::Table partitions{"partitions"};
  for (const auto& [key, start] : ranges.starts) {
    const auto index = static_cast<std::size_t>(key.partition);
    partitions.add({{"partition", index},
                    {"leader", layout.leaders[index]},
                    {"replicas", to_string(layout.replicas[index])},
                    {"in_sync", to_string(layout.isr[index])},
                    {"start_offset", start.offset},
                    {"end_offset", ranges.ends.at(key).offset},
                    {"size_bytes", size_of({key}, sizes)}});
  }
  report::Table settings{"settings"};
  for (const auto& [key, config] : described[name].configs) {
    if (config.source == protocol::ConfigSource::dynamic_topic && !config.sensitive)
      settings.add({{"name", key}, {"value", config.value}});
  }
  Report output;
  output.tables = {std::move(partitions), std::move(settings)};
  co_return output;
}

Report outcome_of(const client::Outcomes& outcomes, const std::string& topic, std::string_view done) {
  const client::ApiError& outcome = outcomes.at(topic);
  if (!outcome.ok()) throw Rejection(Status::conflict, outcome.text());
  return {.summary = fmt::format("{} {}.", topic, done)};
}

Task<Report> create_topic(Cluster& site, client::NewTopic topic) {
  const std::vector<client::NewTopic> topics{topic};
  const client::Outcomes outcomes = co_await client::create_topics(site, topics);
  co_return outcome_of(outcomes, topic.name, "is created");
}

Task<Report> add_partitions(Cluster& site, std::string topic, std::int32_t count) {
  const std::map<std::string, std::int32_t> wanted{{topic, count}};
  const client::Outcomes outcomes = co_await client::grow_topics(site, wanted);
  co_return outcome_of(outcomes, topic, "now has " + report::count_of(count, "partition"));
}

Task<Report> reassign(Cluster& site, mirror::admin::Reassignment wanted) {
  co_await site.describe_brokers();
  const report::Report output = co_await mirror::admin::execute_reassignment(site, wanted);
  if (!output.failures.empty()) throw Rejection(Status::conflict, output.failures.front());
  co_return output;
}

std::int32_t partition_count(const Call& call) {
  return static_cast<std::int32_t>(call.number("partitions", 1, most_partitions).value_or(1));
}

Response post_topic(const Call& call) {
  const client::NewTopic topic{call.text("topic"), partition_count(call),
                               static_cast<std::int16_t>(call.number("replicas", 1, INT16_MAX).value_or(-1))};
  call.note(fmt::format("create {} on {}", topic.name, call.text("site")));
  return on_site(call, create_topic, topic);
}

Response post_partitions(const Call& call) {
  call.note(fmt::format("give {} on {} {} partitions", call.text("topic"), call.text("site"),
                        partition_count(call)));
  return on_site(call, add_partitions, call.text("topic"), partition_count(call));
}

Response post_replicas(const Call& call) {
  mirror::admin::Reassignment wanted{.brokers = mirror::admin::parse_brokers(call.text("brokers"), "brokers"),
                                     .factor = call.number("replicas", 1, INT16_MAX),
                                     .is_additional = true};
  if (const auto partition = call.number("partition", 0, INT32_MAX)) {
    if (wanted.brokers.empty() || wanted.factor)
      throw Error("for one partition, give brokers and not replicas");
    wanted.plan[{call.text("topic"), static_cast<std::int32_t>(*partition)}] = wanted.brokers;
  } else {
    wanted.topics = {call.text("topic")};
  }
  call.note(fmt::format("reassign {} on {}", call.text("topic"), call.text("site")));
  return on_site(call, reassign, wanted);
}

}  // namespace

std::vector<Route> site_routes() {
  const Parameter& site = site_parameter;
  const Parameter& topic = topic_parameter;
  return {
      {"GET",
       "/api/site",
       Access::status,
       "A site's brokers and topics. A size is that of one replica.",
       {site},
       {"brokers", "topics"},
       [](const Call& call) { return on_site(call, show_site); }},
      {"GET",
       "/api/topic",
       Access::status,
       "A topic's partitions, replicas and own settings.",
       {site, topic},
       {"partitions", "settings"},
       [](const Call& call) { return on_site(call, show_topic, call.text("topic")); }},
      {"POST",
       "/api/topic",
       Access::action,
       "Creates a topic.",
       {site,
        topic,
        {"partitions", "Default: 1.", Type::integer},
        {"replicas", "Default: the broker's.", Type::integer}},
       {},
       post_topic},
      {"POST",
       "/api/partitions",
       Access::action,
       "Adds partitions to a topic.",
       {site, topic, {"partitions", "How many it is to have in all.", Type::integer, true}},
       {},
       post_partitions},
      {"POST",
       "/api/replicas",
       Access::action,
       "Starts moving a topic's replicas, so that they are spread evenly over the brokers.",
       {site,
        topic,
        {"replicas", "How many each partition is to have. Default: as many as now.", Type::integer},
        {"brokers", "Their ids, separated by commas. Default: all that run."},
        {"partition", "Move only this one, to exactly those brokers.", Type::integer}},
       {"partitions"},
       post_replicas},
  };
}

}  // namespace twinlog::console
