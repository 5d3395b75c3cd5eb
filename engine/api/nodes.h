#pragma once

// The cluster's brokers as a client is told of them.

#include <optional>
#include <vector>

#include "engine/api/request_context.h"
#include "engine/metadata/topic.h"

namespace twinlog::engine {

struct VisibleBroker {
  BrokerId id;
  Address address;
  std::optional<std::string> rack;
  bool is_active = true;
};

// Nothing if it lacks the caller's listener.
std::optional<VisibleBroker> find_visible(const RequestContext& context, BrokerId id);
std::vector<VisibleBroker> visible_brokers(const RequestContext& context, bool with_inactive = false);
// The replicas on brokers that are down.
Replicas offline_replicas(const RequestContext& context, const PartitionRegistration& registration);

}  // namespace twinlog::engine
