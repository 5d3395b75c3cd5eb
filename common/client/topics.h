#pragma once

// Administration of topics. Each topic of a call succeeds or fails by itself.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/client/cluster.h"
#include "common/protocol/enums.h"

namespace twinlog::client {

using Outcomes = std::map<std::string, ApiError>;

struct NewTopic {
  std::string name;
  std::int32_t partitions = 1;
  std::int16_t replicas = -1;
  std::map<std::string, std::string> configs;
  std::vector<Replicas> assignment;  // By partition. With one, the two counts are -1.
};

enum class Effect : std::uint8_t { apply, validate_only };

Task<Outcomes> create_topics(Cluster& cluster, const std::vector<NewTopic>& topics,
                             Effect effect = Effect::apply);
Task<Outcomes> delete_topics(Cluster& cluster, std::vector<std::string> topics);
// `added` has the replicas of the new partitions, for the topics that do not leave them to the controller.
Task<Outcomes> grow_topics(Cluster& cluster, const std::map<std::string, std::int32_t>& partitions,
                           std::map<std::string, std::vector<Replicas>> added = {});

struct TopicConfig {
  std::optional<std::string> value;
  protocol::ConfigSource source{};
  bool read_only = false;
  bool sensitive = false;

  friend bool operator==(const TopicConfig&, const TopicConfig&) = default;
};

using TopicConfigs = std::map<std::string, TopicConfig>;

struct DescribedConfigs {
  ApiError outcome;
  TopicConfigs configs;
};

// Asks that broker, or else any. With a key, it asks for that setting alone.
Task<std::map<std::string, DescribedConfigs>> describe_configs(Cluster& cluster,
                                                               std::vector<std::string> topics,
                                                               BrokerId broker = {},
                                                               std::string_view key = {});

// Empty if the broker does not tell.
Task<TopicConfigs> describe_broker(Cluster& cluster, BrokerId broker);

// A value sets the override, and none removes it.
using ConfigChanges = std::map<std::string, std::optional<std::string>>;

Task<ApiError> alter_configs(Cluster& cluster, std::string topic, const ConfigChanges& changes);

}  // namespace twinlog::client
