#include "tools/kafka_tools/admin/topics.h"

#include <Poco/Base64Encoder.h>
#include <fmt/format.h>

#include <sstream>

#include "common/properties/values.h"
#include "common/protocol/messages/create_partitions.h"
#include "common/protocol/messages/create_topics.h"
#include "tools/kafka_tools/admin/asking.h"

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

std::string text_of(const std::vector<BrokerId>& brokers) {
  std::string text;
  for (const BrokerId broker : brokers) text += fmt::format("{}{}", text.empty() ? "" : ",", broker.value);
  return text;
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

std::int32_t timeout_ms(const client::Cluster& cluster) {
  return static_cast<std::int32_t>(cluster.settings().request_timeout.count());
}

Task<FoundTopics> find_for(client::Cluster& cluster, const TopicQuery& query, Answer& answer) {
  FoundTopics found = co_await patiently(find_topics, cluster, query.choice);
  if (query.may_be_missing) co_return found;
  for (const std::string& topic : found.missing) answer.failures.push_back(no_such_topic(cluster, topic));
  if (found.topics.empty() && found.missing.empty()) {
    answer.failures.push_back(
        fmt::format("no topic on site {} matches {}, which is read as a regular expression", cluster.alias(),
                    fmt::join(query.choice.patterns.include(), ",")));
  }
  co_return found;
}

// Sums up a change to several topics, and waits until it can be seen.
Task<> conclude(client::Cluster& cluster, const client::Outcomes& outcomes, std::int32_t partitions,
                Answer& answer) {
  const bool deletes = partitions == topic_is_gone;
  std::vector<std::string> done;
  report::Table table{"topics", {"topic"}};
  for (const auto& [topic, outcome] : outcomes) {
    if (outcome.ok()) {
      done.push_back(topic);
      table.rows.push_back({topic});
    } else {
      answer.failures.push_back(
          failure_of(outcome, (deletes ? "delete topic " : "add partitions to ") + topic));
    }
  }
  answer.output.tables.push_back(std::move(table));
  answer.plain = "";
  if (done.empty()) co_return;
  co_await await_topic(cluster, done.back(), partitions, Creation::never);
  for (const std::string& topic : done) {
    *answer.plain += deletes ? fmt::format("Deleted topic {}.\n", topic)
                             : fmt::format("Topic {} has {} partitions now.\n", topic, partitions);
  }
}

}  // namespace

bool TopicFilter::shows(const protocol::MetadataResponse::Partition& partition, std::int64_t min_isr) const {
  const bool is_led = partition.leader_id.known();
  const std::int64_t in_sync = std::ssize(partition.isr_nodes);
  return !seeks_trouble() || (under_replicated && in_sync < std::ssize(partition.replica_nodes)) ||
         (unavailable && !is_led) || (under_min_isr && (!is_led || in_sync < min_isr)) ||
         (at_min_isr && in_sync == min_isr);
}

Task<Answer> list_topics(client::Cluster& cluster, const TopicChoice& choice) {
  const FoundTopics found = co_await find_topics(cluster, choice);
  co_return list_of("topic", found.names());
}

Task<Answer> describe_topics(client::Cluster& cluster, const TopicQuery& query, const TopicFilter& filter) {
  Answer answer;
  FoundTopics found = co_await find_for(cluster, query, answer);
  if (!filter.id.empty()) {
    std::erase_if(found.topics,
                  [&](const TopicFacts& topic) { return text_of(topic.topic_id) != filter.id; });
    if (found.topics.empty())
      answer.failures.push_back(
          fmt::format("site {} has no topic with the id {}", cluster.alias(), filter.id));
  }
  const auto described = co_await client::describe_configs(cluster, found.names());

  report::Table topics{"topics", {"topic", "topic_id", "partitions", "replication_factor", "configs"}};
  report::Table partitions{"partitions", {"topic", "partition", "leader", "replicas", "isr"}};
  for (const TopicFacts& topic : found.topics) {
    const auto& [outcome, configs] = described.at(*topic.name);
    if (!outcome.ok())
      answer.output.warnings.push_back(failure_of(outcome, "read the settings of " + *topic.name));
    const std::string overrides = overrides_of(configs);
    if (filter.with_overrides && overrides.empty()) continue;
    const std::size_t replicas = topic.partitions.empty() ? 0 : topic.partitions.front().replica_nodes.size();
    if (!filter.seeks_trouble())
      topics.rows.push_back(
          {*topic.name, text_of(topic.topic_id), topic.partitions.size(), replicas, overrides});
    if (filter.with_overrides && !filter.seeks_trouble()) continue;
    for (const auto& each : topic.partitions) {
      if (!filter.shows(each, min_isr_of(configs))) continue;
      partitions.rows.push_back({*topic.name, each.partition_index, each.leader_id,
                                 text_of(each.replica_nodes), text_of(each.isr_nodes)});
    }
  }
  answer.output.tables = {std::move(topics), std::move(partitions)};
  co_return answer;
}

Task<Answer> create_topic(client::Cluster& cluster, std::string topic, const TopicShape& shape,
                          bool may_exist) {
  protocol::CreateTopicsRequest request{.timeout_ms = timeout_ms(cluster)};
  auto& wanted = request.topics.emplace_back();
  wanted = {.name = topic, .num_partitions = shape.partitions, .replication_factor = shape.replicas};
  for (const std::vector<BrokerId>& replicas : shape.assignment)
    wanted.assignments.push_back({static_cast<std::int32_t>(wanted.assignments.size()), replicas});
  for (const auto& [key, value] : shape.configs) wanted.configs.push_back({key, value});

  const auto connection = co_await cluster.controller();
  const auto response = co_await connection->call(request);
  const auto& result = response.topics.at(0);
  const bool existed = may_exist && result.error_code == ErrorCode::topic_already_exists;
  if (!existed) {
    require({result.error_code, result.error_message}, "create topic " + topic);
    const std::int32_t partitions = std::max(result.num_partitions, 1);
    co_await await_topic(cluster, topic, partitions, Creation::never);
  }
  Answer answer;
  answer.output.facts = {{"topic", topic}, {"created", !existed}};
  answer.output.summary =
      existed ? fmt::format("Topic {} exists already.", topic) : fmt::format("Created topic {}.", topic);
  co_return answer;
}

Task<Answer> add_partitions(client::Cluster& cluster, const TopicQuery& query, const TopicShape& shape) {
  Answer answer;
  const FoundTopics found = co_await find_for(cluster, query, answer);
  protocol::CreatePartitionsRequest request{.timeout_ms = timeout_ms(cluster)};
  for (const TopicFacts& topic : found.topics) {
    auto& wanted = request.topics.emplace_back();
    wanted = {.name = *topic.name, .count = shape.partitions};
    if (shape.assignment.empty()) continue;
    wanted.assignments.emplace();
    for (std::size_t index = topic.partitions.size(); index < shape.assignment.size(); ++index)
      wanted.assignments->push_back({shape.assignment[index]});
  }
  client::Outcomes outcomes;
  if (!request.topics.empty()) {
    const auto connection = co_await cluster.controller();
    const auto response = co_await connection->call(request);
    for (const auto& result : response.results)
      outcomes[result.name] = {result.error_code, result.error_message};
  }
  co_await conclude(cluster, outcomes, shape.partitions, answer);
  co_return answer;
}

Task<Answer> remove_topics(client::Cluster& cluster, const TopicQuery& query) {
  Answer answer;
  const FoundTopics found = co_await find_for(cluster, query, answer);
  const client::Outcomes outcomes = co_await client::delete_topics(cluster, found.names());
  co_await conclude(cluster, outcomes, topic_is_gone, answer);
  co_return answer;
}

}  // namespace twinlog::mirror::admin
