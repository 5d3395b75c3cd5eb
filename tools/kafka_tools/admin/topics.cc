#include "tools/kafka_tools/admin/topics.h"

#include <Poco/Base64Encoder.h>
#include <fmt/format.h>

#include <sstream>

#include "common/config/values.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::ErrorCode;

// As Kafka prints it.
std::string text_of(const Uuid& id) {
  if (!id.known()) return "";
  std::ostringstream text;
  Poco::Base64Encoder encoder{text, Poco::BASE64_URL_ENCODING | Poco::BASE64_NO_PADDING};
  for (const std::uint8_t byte : id.bytes) encoder.put(static_cast<char>(byte));
  encoder.close();
  return text.str();
}

std::string overrides_of(const client::TopicConfigs& configs) {
  std::vector<std::string> overrides;
  for (const auto& [key, config] : configs) {
    if (config.source == protocol::ConfigSource::dynamic_topic)
      overrides.push_back(key + '=' + config.value.value_or(""));
  }
  return fmt::format("{}", fmt::join(overrides, " "));
}

std::int64_t min_isr_of(const client::TopicConfigs& configs) {
  const auto found = configs.find("min.insync.replicas");
  return found == configs.end() ? 1 : properties::parse_integer(found->second.value.value_or("")).value_or(1);
}

Task<FoundTopics> find_for(client::Cluster& cluster, const TopicQuery& query, report::Report& output) {
  FoundTopics found = co_await client::with_retries(find_topics, cluster, query.choice);
  if (query.may_be_missing) co_return found;
  for (const std::string& topic : found.missing) output.failures.push_back(no_such_topic(cluster, topic));
  if (found.topics.empty() && found.missing.empty()) {
    output.failures.push_back(
        fmt::format("no topic on site {} matches {}, which is read as a regular expression", cluster.alias(),
                    fmt::join(query.choice.patterns.include(), ",")));
  }
  co_return found;
}

// Sums up a change to several topics, and waits until it can be seen.
Task<> conclude(client::Cluster& cluster, const client::Outcomes& outcomes, std::int32_t partitions,
                report::Report& output) {
  const bool deletes = partitions == topic_is_gone;
  std::vector<std::string> done;
  report::Table table{"topics"};
  for (const auto& [topic, outcome] : outcomes) {
    if (outcome.ok()) {
      done.push_back(topic);
      table.add({{"topic", topic}});
    } else {
      output.failures.push_back(
          failure_of(outcome, (deletes ? "delete topic " : "add partitions to ") + topic));
    }
  }
  output.tables.push_back(std::move(table));
  output.plain = "";
  if (done.empty()) co_return;
  co_await await_topic(cluster, done.back(), partitions, Creation::never);
  for (const std::string& topic : done) {
    *output.plain += deletes ? fmt::format("Deleted topic {}.\n", topic)
                             : fmt::format("Topic {} has {} partitions now.\n", topic, partitions);
  }
}

}  // namespace

bool TopicFilter::shows(const client::TopicLayout& topic, std::size_t partition, std::int64_t min_isr) const {
  const bool is_led = topic.leaders[partition].known();
  const std::int64_t in_sync = std::ssize(topic.isr[partition]);
  return !seeks_trouble() || (under_replicated && in_sync < std::ssize(topic.replicas[partition])) ||
         (unavailable && !is_led) || (under_min_isr && (!is_led || in_sync < min_isr)) ||
         (at_min_isr && in_sync == min_isr);
}

Task<report::Report> list_topics(client::Cluster& cluster, const TopicChoice& choice) {
  const FoundTopics found = co_await find_topics(cluster, choice);
  co_return report::list_of("topic", found.names());
}

Task<report::Report> describe_topics(client::Cluster& cluster, const TopicQuery& query,
                                     const TopicFilter& filter) {
  report::Report output;
  FoundTopics found = co_await find_for(cluster, query, output);
  if (!filter.id.empty()) {
    std::erase_if(found.topics, [&](const auto& topic) { return text_of(topic.second.id) != filter.id; });
    if (found.topics.empty())
      output.failures.push_back(
          fmt::format("site {} has no topic with the id {}", cluster.alias(), filter.id));
  }
  const auto described = co_await client::describe_configs(cluster, found.names());

  report::Table topics{"topics"};
  report::Table partitions{"partitions"};
  for (const auto& [name, topic] : found.topics) {
    const auto& [outcome, configs] = described.at(name);
    if (!outcome.ok()) output.warnings.push_back(failure_of(outcome, "read the settings of " + name));
    const std::string overrides = overrides_of(configs);
    if (filter.with_overrides && overrides.empty()) continue;
    const std::size_t replicas = topic.replicas.empty() ? 0 : topic.replicas.front().size();
    if (!filter.seeks_trouble())
      topics.add({{"topic", name},
                  {"topic_id", text_of(topic.id)},
                  {"partitions", topic.partition_count()},
                  {"replication_factor", replicas},
                  {"configs", overrides}});
    if (filter.with_overrides && !filter.seeks_trouble()) continue;
    for (std::size_t index = 0; index < topic.leaders.size(); ++index) {
      if (!filter.shows(topic, index, min_isr_of(configs))) continue;
      partitions.add({{"topic", name},
                      {"partition", index},
                      {"leader", topic.leaders[index]},
                      {"replicas", to_string(topic.replicas[index])},
                      {"isr", to_string(topic.isr[index])}});
    }
  }
  output.tables = {std::move(topics), std::move(partitions)};
  co_return output;
}

Task<report::Report> create_topic(client::Cluster& cluster, std::string topic, const TopicShape& shape,
                                  bool may_exist) {
  const std::vector<client::NewTopic> wanted{
      {topic, shape.partitions, shape.replicas, shape.configs, shape.assignment}};
  const client::Outcomes outcomes = co_await client::create_topics(cluster, wanted);
  const bool existed = may_exist && outcomes.at(topic).error == ErrorCode::topic_already_exists;
  if (!existed) {
    throw_if_rejected(outcomes.at(topic), "create topic " + topic);
    const std::int32_t partitions =
        std::max({shape.partitions, static_cast<std::int32_t>(shape.assignment.size()), 1});
    co_await await_topic(cluster, topic, partitions, Creation::never);
  }
  report::Report output;
  output.facts = {{"topic", topic}, {"created", !existed}};
  output.summary =
      existed ? fmt::format("Topic {} exists already.", topic) : fmt::format("Created topic {}.", topic);
  co_return output;
}

Task<report::Report> add_partitions(client::Cluster& cluster, const TopicQuery& query,
                                    const TopicShape& shape) {
  report::Report output;
  const FoundTopics found = co_await find_for(cluster, query, output);
  std::map<std::string, std::int32_t> counts;
  std::map<std::string, std::vector<Replicas>> added;
  for (const auto& [name, topic] : found.topics) {
    counts[name] = shape.partitions;
    for (std::size_t index = topic.leaders.size(); index < shape.assignment.size(); ++index)
      added[name].push_back(shape.assignment[index]);
  }
  const client::Outcomes outcomes = co_await client::grow_topics(cluster, counts, added);
  co_await conclude(cluster, outcomes, shape.partitions, output);
  co_return output;
}

Task<report::Report> remove_topics(client::Cluster& cluster, const TopicQuery& query) {
  report::Report output;
  const FoundTopics found = co_await find_for(cluster, query, output);
  const client::Outcomes outcomes = co_await client::delete_topics(cluster, found.names());
  co_await conclude(cluster, outcomes, topic_is_gone, output);
  co_return output;
}

}  // namespace twinlog::mirror::admin
