#pragma once

// A setting's value comes from the first that has it of: the topic, this broker's dynamic settings, the
// dynamic defaults of all brokers, what the broker was started with, and the built-in default.

#include "common/protocol/enums.h"
#include "engine/settings/broker_config.h"
#include "engine/settings/settings.h"
#include "engine/settings/topic_config.h"

namespace twinlog::engine {

// Each may be null.
struct Layers {
  const Properties* topic = nullptr;
  const Properties* this_broker = nullptr;
  const Properties* all_brokers = nullptr;
  const Properties* started_with = nullptr;
};

// Values that do not pass their check are ignored.
BrokerConfig resolve_broker(const Layers& layers);
TopicConfig resolve_topic(const Layers& layers);

struct Description {
  struct Origin {
    std::string key;
    std::optional<std::string> value;
    protocol::ConfigSource source{};
  };

  std::string key;
  std::optional<std::string> value;  // Nothing if it is unset or secret.
  protocol::ConfigType type{};
  bool read_only = false;
  bool secret = false;
  std::vector<Origin> origins;  // The one in force comes first. Never empty.
};

// In the order of their keys.
std::vector<Description> describe_topic(const Layers& layers);
std::vector<Description> describe_broker(const Layers& layers);

// Each returns what is wrong with the value, if anything. Unknown broker keys pass, as they do in Kafka.
std::optional<std::string> check_topic_value(std::string_view key, std::string_view value);
std::optional<std::string> check_broker_value(std::string_view key, std::string_view value);

bool is_obeyed_broker_key(std::string_view key);
bool is_read_only_broker_key(std::string_view key);

}  // namespace twinlog::engine
