#pragma once

#include "common/client/cluster.h"
#include "mirror/model/settings.h"
#include "mirror/state/lease.h"
#include "mirror/state/mm2_positions.h"
#include "mirror/state/neighbours.h"
#include "mirror/state/state_store.h"

namespace twinlog::mirror {

// One flow's settings, clients and stored state, on one loop. Nothing is contacted until it is used.
struct FlowContext {
  explicit FlowContext(FlowSettings flow)
      : settings(std::move(flow)),
        source(settings.source, source_watch),
        target(settings.target, target_watch),
        source_admin(settings.source_admin, source_watch),
        target_admin(settings.target_admin, target_watch),
        target_groups(settings.target_admin, target_watch),
        target_state(settings.target_admin, target_watch),
        store(target_state, settings.source_alias),
        mm2_offsets(target_admin, settings.offset_storage_topic, settings.connector_name,
                    settings.topics.naming.source),
        neighbours(settings, store.state(), source_admin, target_admin) {
    settings.topics.overrides = &state().commands().overrides;
  }

  [[nodiscard]] const State& state() const { return store.state(); }
  Journal& journal() { return store.journal(); }
  client::Cluster& offset_syncs_site() {
    return settings.offset_syncs_on_target ? target_admin : source_admin;
  }
  [[nodiscard]] TopicPartition offset_syncs_partition() const {
    return {settings.topics.naming.offset_syncs_topic(settings.offset_syncs_on_target), 0};
  }

  FlowSettings settings;  // Filters and intervals may change between any two steps of a task.
  std::shared_ptr<client::SilenceWatch> source_watch = std::make_shared<client::SilenceWatch>();
  std::shared_ptr<client::SilenceWatch> target_watch = std::make_shared<client::SilenceWatch>();
  client::Cluster source;
  client::Cluster target;
  client::Cluster source_admin;
  client::Cluster target_admin;
  // A broker serves one request of a connection at a time. With connections of their own, a coordinator
  // that is slow holds up nothing else, and nothing holds up the state.
  client::Cluster target_groups;
  client::Cluster target_state;
  StateStore store;
  Mm2Offsets mm2_offsets;
  Neighbours neighbours;
  Lease lease;  // A command has none.
};

}  // namespace twinlog::mirror
