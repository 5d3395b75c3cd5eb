#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/client/cluster.h"
#include "common/protocol/messages/metadata.h"
#include "mirror/model/name_filter.h"

namespace twinlog::mirror::admin {

// Topics by their names and by Java regexes. What can be a topic's name is never taken for a regex, so
// "A.orders" does not reach "A-orders".
struct TopicChoice {
  std::set<std::string> names;
  NameFilter patterns;
  bool patterns_match_internal = false;

  [[nodiscard]] bool accepts(const std::string& topic) const;
};

// Items are separated by commas. Both throw Error that names the option.
TopicChoice choose_topics(const std::string& text, std::string_view option);
TopicChoice choose_one_topic(const std::string& text, std::string_view option);

struct FoundTopics {
  client::TopicLayouts topics;
  std::vector<std::string> missing;  // Of the names.

  [[nodiscard]] std::vector<std::string> names() const;
};

// Throws Error if a named topic may not be seen.
Task<FoundTopics> find_topics(client::Cluster& cluster, const TopicChoice& choice);

enum class Creation : bool { never, if_the_site_allows };
inline constexpr std::int32_t topic_is_gone = 0;

// Gives a change a few seconds to reach the broker, so that the next command sees it: the topic has leaders
// for that many partitions, or is gone. False if it has not.
Task<bool> await_topic(client::Cluster& cluster, std::string topic, std::int32_t partitions,
                       Creation creation);

std::string no_such_topic(const client::Cluster& cluster, const std::string& topic);

}  // namespace twinlog::mirror::admin
