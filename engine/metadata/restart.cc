#include "engine/metadata/restart.h"

namespace twinlog::engine {

Decision raise_leader_epochs(const Image& image) {
  Decision decision;
  for (const auto& [name, topic] : image.topics()) {
    PartitionsAdded raised{name, topic.id, topic.partitions};
    for (Placement& placement : raised.partitions) ++placement.leader_epoch.value;
    decision.records.emplace_back(TopicRemoved{name});
    decision.records.emplace_back(std::move(raised));
    for (const auto& [key, value] : topic.overrides) {
      decision.records.emplace_back(ConfigChanged{{protocol::ConfigResourceType::topic, name}, key, value});
    }
  }
  return decision;
}

}  // namespace twinlog::engine
