#include "tools/kafka_tools/admin/topic_choice.h"

#include <algorithm>

#include "common/io/loop.h"
#include "common/protocol/names.h"
#include "mirror/config/value_check.h"
#include "mirror/model/pattern.h"
#include "tools/kafka_tools/admin/asking.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::ErrorCode;

bool is_topic_name(const std::string& text) { return Pattern{"[a-zA-Z0-9._-]{1,249}"}.matches(text); }

Task<FoundTopics> look_up(client::Cluster& cluster, const TopicChoice& choice, Creation creation) {
  protocol::MetadataRequest request{.allow_auto_topic_creation = creation == Creation::if_the_site_allows};
  if (choice.patterns.include().empty()) {
    request.topics.emplace();
    for (const std::string& name : choice.names) request.topics->push_back({.name = name});
  }
  const auto connection = co_await cluster.any_broker();
  auto response = co_await connection->call(request);

  FoundTopics found;
  std::set<std::string> missing = choice.names;
  for (TopicFacts& topic : response.topics) {
    if (!topic.name || !choice.accepts(*topic.name)) continue;
    if (topic.error_code == ErrorCode::unknown_topic_or_partition) continue;
    if (topic.error_code != ErrorCode::leader_not_available)
      require({topic.error_code}, "describe topic " + *topic.name);
    missing.erase(*topic.name);
    std::ranges::sort(topic.partitions, {}, &protocol::MetadataResponse::Partition::partition_index);
    found.topics.push_back(std::move(topic));
  }
  std::ranges::sort(found.topics, {}, &TopicFacts::name);
  found.missing.assign(missing.begin(), missing.end());
  co_return found;
}

bool has_settled(const FoundTopics& found, std::int32_t partitions) {
  if (partitions == topic_is_gone || found.topics.empty())
    return partitions == topic_is_gone && found.topics.empty();
  const auto is_led = [](const auto& partition) { return partition.leader_id.known(); };
  return std::ranges::count_if(found.topics.front().partitions, is_led) >= partitions;
}

}  // namespace

bool TopicChoice::accepts(const std::string& topic) const {
  return names.contains(topic) ||
         ((patterns_match_internal || !protocol::is_brokers_own(topic)) && patterns.accepts(topic));
}

TopicChoice choose_topics(const std::string& text, std::string_view option) {
  if (const auto fault = find_fault(type::patterns, text, true)) throw Error("{}: {}", option, *fault);
  TopicChoice choice;
  std::vector<std::string> patterns;
  for (std::string& item : parse_patterns(text)) {
    if (is_topic_name(item)) {
      choice.names.insert(std::move(item));
    } else {
      patterns.push_back(std::move(item));
    }
  }
  if (choice.names.empty() && patterns.empty())
    throw Error("{} is required: names of topics or regular expressions, separated by commas", option);
  choice.patterns = {std::move(patterns), {}};
  return choice;
}

TopicChoice choose_one_topic(const std::string& text, std::string_view option) {
  if (!is_topic_name(text))
    throw Error("{} takes one topic's name: 1 to 249 ASCII letters, digits, '.', '_' and '-'", option);
  return {.names = {text}};
}

std::vector<std::string> FoundTopics::names() const {
  std::vector<std::string> all;
  for (const TopicFacts& topic : topics) all.push_back(*topic.name);
  return all;
}

Task<FoundTopics> find_topics(client::Cluster& cluster, const TopicChoice& choice) {
  return look_up(cluster, choice, Creation::never);
}

Task<bool> await_topic(client::Cluster& cluster, std::string topic, std::int32_t partitions,
                       Creation creation) {
  constexpr Duration patience{5'000};
  constexpr Duration pause{20};
  const TopicChoice choice{.names = {topic}};
  for (const Instant deadline = steady_now() + patience; steady_now() < deadline;) {
    const FoundTopics found = co_await look_up(cluster, choice, creation);
    if (has_settled(found, partitions)) co_return true;
    co_await io::sleep_for(pause);
  }
  co_return false;
}

std::string no_such_topic(const client::Cluster& cluster, const std::string& topic) {
  return fmt::format("site {} has no topic {}; see `twinlog topics --list`", cluster.alias(), topic);
}

}  // namespace twinlog::mirror::admin
