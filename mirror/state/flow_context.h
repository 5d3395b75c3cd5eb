#pragma once

#include "common/client/cluster.h"
#include "mirror/model/settings.h"
#include "mirror/state/flow_sites.h"
#include "mirror/state/mm2_offsets.h"
#include "mirror/state/neighbours.h"
#include "mirror/state/state_store.h"

namespace twinlog::mirror {

// A flow's sites, with all that is stored on them about it. Code that needs no state takes FlowSites, and the
// data path PipelineContext.
class FlowContext : public FlowSites {
  client::Cluster state_site_{settings.target_admin, target_watch};  // So that nothing holds up the state.

 public:
  using FlowSites::FlowSites;

  [[nodiscard]] const State& state() const { return store.state(); }
  Journal& journal() { return store.journal(); }
  // Whether the topic's records keep their own offsets.
  [[nodiscard]] bool preserves(const std::string& source_topic) const {
    return settings.keeps_offsets && !topics.is_overridden(source_topic);
  }
  [[nodiscard]] bool is_two_way(const std::string& source_topic) const {
    return neighbours.is_two_way(source_topic);
  }
  // Why the topic's readers would get the wrong schemas on the target. Empty if they would not.
  [[nodiscard]] std::string schema_failure(const std::string& source_topic) const {
    return settings.sync_schemas ? state().commands().overrides.schemas.failure_of(source_topic) : "";
  }

  StateStore store{state_site_, settings.source_alias};
  TopicPolicy topics{settings.topics, &state().commands().overrides};
  Mm2Offsets mm2_offsets{target_admin, settings.offset_storage_topic, settings.connector_name,
                         settings.topics.naming.source};
  Neighbours neighbours{settings, topics, state(), source_admin, target_admin};
};

}  // namespace twinlog::mirror
