#include "tools/kafka_tools/admin/topic_choice.h"

#include <algorithm>

#include "common/base/retry.h"
#include "common/client/metadata_views.h"
#include "common/io/loop.h"
#include "common/protocol/names.h"
#include "mirror/config/value_check.h"
#include "mirror/model/pattern.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::ErrorCode;

bool is_topic_name(const std::string& text) { return Pattern{"[a-zA-Z0-9._-]{1,249}"}.matches(text); }

bool has_leaders(const FoundTopics& found, std::int32_t partitions) {
  if (partitions == topic_is_gone || found.topics.empty())
    return partitions == topic_is_gone && found.topics.empty();
  return std::ranges::count_if(found.topics.begin()->second.leaders, &BrokerId::known) >= partitions;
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
  for (const auto& [name, layout] : topics) all.push_back(name);
  return all;
}

Task<FoundTopics> find_topics(client::Cluster& cluster, const TopicChoice& choice) {
  const std::vector<std::string> names{choice.names.begin(), choice.names.end()};
  Task<client::TopicLayouts> describing =
      choice.patterns.include().empty() ? cluster.describe(names) : cluster.describe_all();
  FoundTopics found;
  found.topics = co_await std::move(describing);
  std::erase_if(found.topics, [&](const auto& topic) {
    return !choice.accepts(topic.first) || topic.second.error == ErrorCode::unknown_topic_or_partition;
  });
  for (const auto& [name, layout] : found.topics) {
    if (layout.error != ErrorCode::leader_not_available)
      throw_if_rejected({layout.error}, "describe topic " + name);
  }
  for (const std::string& name : names) {
    if (!found.topics.contains(name)) found.missing.push_back(name);
  }
  co_return found;
}

Task<bool> await_topic(client::Cluster& cluster, std::string topic, std::int32_t partitions,
                       Creation creation) {
  constexpr Duration timeout{5'000};
  constexpr Duration longest_pause{50};
  const TopicChoice choice{.names = {topic}};
  if (creation == Creation::if_the_site_allows) {
    protocol::MetadataRequest request = client::metadata_request({topic});
    request.allow_auto_topic_creation = true;
    const auto connection = co_await cluster.any_broker();
    co_await connection->call(request);
  }
  for (Retry retry{Duration{10}}; !retry.has_lasted(timeout, steady_now());) {
    const FoundTopics found = co_await find_topics(cluster, choice);
    if (has_leaders(found, partitions)) co_return true;
    co_await io::sleep_for(retry.failed(steady_now(), longest_pause));
  }
  co_return false;
}

std::string no_such_topic(const client::Cluster& cluster, const std::string& topic) {
  return fmt::format("site {} has no topic {}; see `twinlog topics --list`", cluster.alias(), topic);
}

}  // namespace twinlog::mirror::admin
