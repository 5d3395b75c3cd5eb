// The controller's decisions about settings.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/config/values.h"
#include "engine/metadata/controller.h"
#include "engine/settings/group_keys.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigOperation;
using protocol::ConfigResourceType;
using enum protocol::ErrorCode;

// A message must fit in a response, however long the key that it quotes.
ApiError refusal(protocol::ErrorCode error, std::string_view key, std::string_view reason) {
  return {error, fmt::format("{:.200} {}.", key, reason)};
}

ApiError check_value(ConfigResourceType type, const std::string& key, const std::string& value) {
  if (key.size() + value.size() > max_config_value_size) {
    return refusal(invalid_config, key, fmt::format("must have at most {} bytes", max_config_value_size));
  }
  if (type == ConfigResourceType::group) {
    const auto complaint = check_group_value(key, value);
    return complaint ? refusal(invalid_config, key, *complaint) : ApiError{};
  }
  const bool of_topic = type == ConfigResourceType::topic;
  if (!of_topic && is_read_only_broker_key(key)) {
    return refusal(invalid_request, key,
                   "cannot be updated dynamically: set it in the broker's file and restart");
  }
  const auto complaint = of_topic ? check_topic_value(key, value) : check_broker_value(key, value);
  return complaint ? refusal(of_topic ? invalid_config : invalid_request, key, *complaint) : ApiError{};
}

std::string edited_list(const std::string& list, const std::string& items, ConfigOperation operation) {
  std::vector<std::string> result = properties::parse_list(list);
  for (const std::string& item : properties::parse_list(items)) {
    if (operation == ConfigOperation::subtract) {
      std::erase(result, item);
    } else if (std::ranges::count(result, item) == 0) {
      result.push_back(item);
    }
  }
  return fmt::to_string(fmt::join(result, ","));
}

ApiError apply_edit(const ConfigEdit& edit, ConfigResourceType type, const Layers& current,
                    Properties& overrides) {
  if (edit.operation == ConfigOperation::remove) {
    overrides.erase(edit.key);
    return {};
  }
  if (!edit.value) return refusal(invalid_config, edit.key, "must not be null");
  std::string value{properties::trim(*edit.value)};
  if (edit.operation == ConfigOperation::append || edit.operation == ConfigOperation::subtract) {
    const auto all = type == ConfigResourceType::topic ? describe_topic(current) : describe_broker(current);
    const auto known = std::ranges::find(all, edit.key, &Description::key);
    if (known == all.end() || known->type != protocol::ConfigType::list) {
      return refusal(invalid_config, edit.key, "is not a list, so nothing can be appended or subtracted");
    }
    if (value.size() <= max_config_value_size)
      value = edited_list(known->value.value_or(""), value, edit.operation);
  } else if (edit.operation != ConfigOperation::set) {
    return refusal(invalid_request, edit.key, "has an unknown operation");
  }
  ApiError outcome = check_value(type, edit.key, value);
  overrides[edit.key] = std::move(value);
  return outcome;
}

MetadataRecords differences(const ConfigResource& resource, const Properties& before,
                            const Properties& after) {
  MetadataRecords records;
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) records.emplace_back(ConfigChanged{resource, key, std::nullopt});
  }
  for (const auto& [key, value] : after) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != value)
      records.emplace_back(ConfigChanged{resource, key, value});
  }
  return records;
}

}  // namespace

Layers Controller::layers(const Properties* topic) const {
  return {.topic = topic,
          .this_broker =
              &image_->overrides({ConfigResourceType::broker, std::to_string(settings_->node_id.value)}),
          .all_brokers = &image_->overrides({ConfigResourceType::broker, ""}),
          .started_with = &settings_->properties};
}

Decision Controller::alter_configs(const ConfigResource& resource, std::span<const ConfigEdit> edits,
                                   OtherKeys others) const {
  std::set<std::string_view> keys;
  for (const ConfigEdit& edit : edits) {
    if (!keys.insert(edit.key).second) return {refusal(invalid_request, edit.key, "is named twice")};
    if (!edit.value && edit.operation != ConfigOperation::remove) {
      return {refusal(invalid_request, edit.key, "must not be null")};
    }
  }
  ApiError exists = check_resource(resource);
  if (!exists.ok() && exists.error != unknown_topic_or_partition) return {exists};
  // As in Kafka, a wrong value is reported even for a topic that is missing.
  Decision decision = edit_configs(resource, edits, others);
  return decision.outcome.ok() && !exists.ok() ? Decision{exists} : decision;
}

Decision Controller::edit_configs(const ConfigResource& resource, std::span<const ConfigEdit> edits,
                                  OtherKeys others) const {
  const bool of_topic = resource.type == ConfigResourceType::topic;
  const Properties& before = image_->overrides(resource);
  Properties after = others == OtherKeys::kept ? before : Properties{};
  const Layers current = layers(of_topic ? &before : nullptr);
  for (const ConfigEdit& edit : edits) {
    if (ApiError applied = apply_edit(edit, resource.type, current, after); !applied.ok()) return {applied};
    if (after.size() > max_broker_overrides) {
      return {{policy_violation, fmt::format("At most {} settings can be made.", max_broker_overrides)}};
    }
  }
  if (of_topic) {
    const TopicConfig config = resolve_topic(layers(&after));
    if (config.min_compaction_lag > config.max_compaction_lag) {
      return {refusal(invalid_config, "min.compaction.lag.ms", "must not be above max.compaction.lag.ms")};
    }
  }
  if (resource.type == ConfigResourceType::group) {
    const GroupConfig config = resolve_group(config_->groups, after);
    if (config.consumer_heartbeat_interval >= config.consumer_session_timeout) {
      return {refusal(invalid_config, "consumer.session.timeout.ms", "must be above the heartbeat interval")};
    }
    if (config.streams_heartbeat_interval >= config.streams_session_timeout)
      return {refusal(invalid_config, "streams.session.timeout.ms", "must be above the heartbeat interval")};
  }
  return {.records = differences(resource, before, after)};
}

}  // namespace twinlog::engine
