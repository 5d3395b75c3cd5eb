#include "engine/settings/layers.h"

#include <algorithm>
#include <array>

#include "common/config/values.h"
#include "engine/settings/keys.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigSource;
using protocol::ConfigType;
using Origins = std::vector<Description::Origin>;

void add_origin(Origins& origins, const Properties* layer, std::string_view key, ConfigSource source) {
  if (layer == nullptr) return;
  const auto found = layer->find(std::string{key});
  if (found != layer->end()) origins.push_back({found->first, found->second, source});
}

void add_broker_origins(Origins& origins, const Layers& layers, std::string_view key) {
  add_origin(origins, layers.this_broker, key, ConfigSource::dynamic_broker);
  add_origin(origins, layers.all_brokers, key, ConfigSource::dynamic_default_broker);
  add_origin(origins, layers.started_with, key, ConfigSource::static_broker);
}

const Synonym* find_synonym(std::string_view broker_key) {
  const auto found = std::ranges::find(synonyms(), broker_key, &Synonym::broker_key);
  return found == synonyms().end() ? nullptr : &*found;
}

// Sets a topic key from a broker key that may have a larger unit.
std::optional<std::string> set_scaled(const Key& key, std::string_view text, std::int64_t scale) {
  if (scale == 1) return key.set(text);
  std::int32_t count = 0;
  if (auto complaint = Key{key.name, &count, key.bounds}.set(text)) return complaint;
  return key.set(std::to_string(count < 0 ? count : count * scale));
}

Origins resolve_topic_key(const Key& key, const Layers& layers) {
  Origins origins;
  add_origin(origins, layers.topic, key.name, ConfigSource::dynamic_topic);
  for (const Synonym& synonym : synonyms()) {
    if (synonym.topic_key == key.name) add_broker_origins(origins, layers, synonym.broker_key);
  }
  if (!origins.empty()) {
    const Synonym* synonym = find_synonym(origins.front().key);
    set_scaled(key, origins.front().value.value_or(""), synonym == nullptr ? 1 : synonym->scale);
  }
  return origins;
}

bool is_secret(std::string_view key) {
  constexpr auto marks =
      std::to_array<std::string_view>({"password", "secret", "jaas", ".key", "token", "certificate"});
  const std::string lower = properties::lower_case(key);
  return std::ranges::any_of(marks,
                             [&](std::string_view mark) { return lower.find(mark) != std::string::npos; });
}

Description describe_broker_key(const std::string& key, const Layers& layers, ConfigType type,
                                const std::optional<std::string>& default_value) {
  Description description{
      .key = key, .type = type, .read_only = is_read_only_broker_key(key), .secret = is_secret(key)};
  add_broker_origins(description.origins, layers, key);
  if (default_value || description.origins.empty()) {
    description.origins.push_back({key, default_value, ConfigSource::default_value});
  }
  if (description.secret) {
    description.type = ConfigType::password;
    for (Description::Origin& origin : description.origins) origin.value.reset();
  }
  description.value = description.origins.front().value;
  return description;
}

}  // namespace

BrokerConfig resolve_broker(const Layers& layers) {
  BrokerConfig config;
  for (const Key& key : broker_keys(config)) {
    Origins origins;
    add_broker_origins(origins, layers, key.name);
    if (!origins.empty()) static_cast<void>(key.set(origins.front().value.value_or("")));
  }
  return config;
}

TopicConfig resolve_topic(const Layers& layers) {
  AllTopicConfig config;
  for (const Key& key : topic_keys(config)) resolve_topic_key(key, layers);
  return config.obeyed;
}

std::vector<Description> describe_topic(const Layers& layers) {
  std::vector<Description> descriptions;
  AllTopicConfig config;
  for (const Key& key : topic_keys(config)) {
    const auto synonym = std::ranges::find(synonyms(), key.name, &Synonym::topic_key);
    const std::string_view default_key = synonym == synonyms().end() ? key.name : synonym->broker_key;
    const Description::Origin built_in{std::string{default_key}, key.text(), ConfigSource::default_value};
    Origins origins = resolve_topic_key(key, layers);
    origins.push_back(built_in);
    // A list keeps the order that it was given in.
    const auto value = key.type() == ConfigType::list ? origins.front().value : key.text();
    descriptions.push_back(
        {.key = std::string{key.name}, .value = value, .type = key.type(), .origins = origins});
  }
  if (layers.topic != nullptr) {
    for (const auto& [key, value] : *layers.topic) {
      if (!is_retired_topic_key(key)) continue;
      descriptions.push_back({.key = key,
                              .value = value,
                              .type = ConfigType::string,
                              .origins = {{key, value, ConfigSource::dynamic_topic}}});
    }
  }
  std::ranges::sort(descriptions, {}, &Description::key);
  return descriptions;
}

std::vector<Description> describe_broker(const Layers& layers) {
  struct Known {
    ConfigType type = ConfigType::string;
    std::optional<std::string> default_value;
  };
  std::map<std::string, Known> known;
  BrokerConfig broker_defaults;
  for (const Key& key : broker_keys(broker_defaults)) known[std::string{key.name}] = {key.type(), key.text()};
  AllTopicConfig topic_defaults;
  for (const Key& key : topic_keys(topic_defaults)) {
    for (const Synonym& synonym : synonyms()) {
      if (synonym.topic_key != key.name) continue;
      known[std::string{synonym.broker_key}] =
          synonym.scale == 1 ? Known{key.type(), key.text()} : Known{ConfigType::int32};
    }
  }
  for (const Properties* layer : {layers.this_broker, layers.all_brokers}) {
    if (layer == nullptr) continue;
    for (const auto& [key, value] : *layer) known.try_emplace(key);
  }
  // Other keys of the file or the environment may hold anything, so they are not shown.
  if (layers.started_with != nullptr) {
    for (const auto& [key, value] : *layers.started_with) {
      if (is_node_key(key) || is_security_key(key)) known.try_emplace(key);
    }
  }

  std::vector<Description> descriptions;
  descriptions.reserve(known.size());
  for (const auto& [key, facts] : known) {
    descriptions.push_back(describe_broker_key(key, layers, facts.type, facts.default_value));
  }
  return descriptions;
}

std::optional<std::string> check_topic_value(std::string_view key, std::string_view value) {
  if (is_retired_topic_key(key)) return {};
  AllTopicConfig scratch;
  const std::vector<Key> keys = topic_keys(scratch);
  const Key* known = find_key(keys, key);
  if (known == nullptr) return "is not a topic setting";
  if (auto complaint = known->set(value)) return complaint;
  if (scratch.inert.remote_storage) return "must be false, because the engine has no tiered storage";
  return {};
}

std::optional<std::string> check_broker_value(std::string_view key, std::string_view value) {
  if (const Synonym* synonym = find_synonym(key)) {
    AllTopicConfig scratch;
    return set_scaled(*find_key(topic_keys(scratch), synonym->topic_key), value, synonym->scale);
  }
  BrokerConfig scratch;
  const std::vector<Key> keys = broker_keys(scratch);
  const Key* known = find_key(keys, key);
  return known == nullptr ? std::nullopt : known->set(value);
}

bool is_obeyed_broker_key(std::string_view key) {
  if (const Synonym* synonym = find_synonym(key)) return synonym->obeyed;
  BrokerConfig scratch;
  return find_key(broker_keys(scratch), key) != nullptr;
}

bool is_read_only_broker_key(std::string_view key) {
  if (const Synonym* synonym = find_synonym(key)) return synonym->scale != 1;
  BrokerConfig scratch;
  const std::vector<Key> keys = broker_keys(scratch);
  if (const Key* known = find_key(keys, key)) return known->mutability == Mutability::fixed;
  return is_node_key(key) || is_security_key(key);
}

}  // namespace twinlog::engine
