#pragma once

// `twinlog configs`, for everything but users. Both steps are safe to repeat.

#include "common/client/topics.h"
#include "common/report/report.h"

namespace twinlog::mirror::admin {

struct Entity {
  protocol::ConfigResourceType type{};
  std::optional<std::string> name;  // None means all of the type. Empty means the default of all brokers.
};

// From "topics", "brokers" and so on. Throws Error.
protocol::ConfigResourceType parse_entity_type(std::string_view text);

// Only what has been set on the entity itself, unless `all`. Brokers send no secrets.
Task<report::Report> describe_entities(client::Cluster& cluster, const Entity& entity, bool all);
// REQUIRES: the entity has a name.
Task<report::Report> alter_entity(client::Cluster& cluster, const Entity& entity,
                                  const client::ConfigChanges& changes);

}  // namespace twinlog::mirror::admin
