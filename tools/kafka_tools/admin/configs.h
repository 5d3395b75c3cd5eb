#pragma once

// `twinlog configs`, for everything but users. Both steps are safe to repeat.

#include "common/client/topics.h"
#include "tools/kafka_tools/admin/answer.h"

namespace twinlog::mirror::admin {

struct Entity {
  protocol::ConfigResourceType type{};
  std::optional<std::string> name;  // None means all of the type. Empty means the default of all brokers.
};

// From "topics", "brokers" and so on. Throws Error.
protocol::ConfigResourceType parse_entity_type(std::string_view text);

// Only what has been set on the entity itself, unless `all`. Brokers send no secrets.
Task<Answer> describe_entities(client::Cluster& cluster, const Entity& entity, bool all);
// REQUIRES: the entity has a name.
Task<Answer> alter_entity(client::Cluster& cluster, const Entity& entity,
                          const client::ConfigChanges& changes);

}  // namespace twinlog::mirror::admin
