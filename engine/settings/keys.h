#pragma once

// The tables of keys. Each table points into the structure that it was made from.

#include <span>

#include "engine/settings/broker_config.h"
#include "engine/settings/key.h"

namespace twinlog::engine {

// Topic settings that Kafka has, which are checked, stored and reported but have no effect.
struct InertTopicConfig {
  std::int32_t gzip_level = -1;
  std::int32_t lz4_level = 9;
  std::int32_t zstd_level = 3;
  Duration file_delete_delay{60'000};
  // These two do have an effect, through Topic::throttled(), which spares each partition a copy of them.
  std::vector<std::string> follower_throttled_replicas;
  std::vector<std::string> leader_throttled_replicas;
  std::int64_t local_retention_bytes = -2;
  Duration local_retention_time{-2};
  bool preallocate = false;
  bool remote_copy_disabled = false;
  bool remote_delete_on_disable = false;
  bool remote_storage = false;
};

// Keys that Kafka 4 has dropped. Mirrors copy them from older clusters, so they are accepted.
bool is_retired_topic_key(std::string_view name);

struct AllTopicConfig {
  TopicConfig obeyed;
  InertTopicConfig inert;
};

// A broker key that gives a topic key its default.
struct Synonym {
  std::string_view topic_key;
  std::string_view broker_key;
  std::int64_t scale = 1;  // From the broker key's unit to the topic key's.
  bool obeyed = true;
};

std::vector<Key> topic_keys(AllTopicConfig& config);
// Of several for one topic key, the first that is set wins.
std::span<const Synonym> synonyms();
std::vector<Key> broker_keys(BrokerConfig& config);

}  // namespace twinlog::engine
