#pragma once

#include "common/client/cluster.h"
#include "mirror/config/settings.h"
#include "mirror/state/mm2_positions.h"
#include "mirror/state/state_store.h"

namespace twinlog::mirror {

// One flow's settings, clients and stored state, on one loop. Nothing is contacted until it is used.
struct FlowContext {
  explicit FlowContext(FlowSettings flow)
      : settings(std::move(flow)),
        source(settings.source),
        target(settings.target),
        source_admin(settings.source_admin),
        target_admin(settings.target_admin),
        store(target_admin, settings.source_alias),
        mm2_positions(target_admin, settings.offset_storage_topic, settings.connector_name,
                      settings.topics.naming.source) {}

  State& state() { return store.state(); }
  client::Cluster& offset_syncs_site() {
    return settings.offset_syncs_on_target ? target_admin : source_admin;
  }
  [[nodiscard]] TopicPartition offset_syncs_partition() const {
    return {settings.topics.naming.offset_syncs_topic(settings.offset_syncs_on_target), 0};
  }

  FlowSettings settings;  // Filters and intervals may change between any two steps of a task.
  client::Cluster source;
  client::Cluster target;
  client::Cluster source_admin;
  client::Cluster target_admin;
  StateStore store;
  Mm2Positions mm2_positions;
};

}  // namespace twinlog::mirror
