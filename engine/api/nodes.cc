#include "engine/api/nodes.h"

#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

std::optional<std::string> unless_empty(const std::string& rack) {
  return rack.empty() ? std::nullopt : std::optional{rack};
}

}  // namespace

// This node speaks for itself, because a standalone one may have been unable to register.
std::optional<VisibleBroker> find_visible(const Call& call, BrokerId id) {
  if (id == call.metadata.node_id())
    return VisibleBroker{id, call.caller.advertised, unless_empty(call.metadata.config().rack)};
  const BrokerRegistration* broker = call.metadata.image().find_broker(id);
  const Address* address = broker == nullptr ? nullptr : broker->address_on(call.caller.listener);
  if (address == nullptr) return std::nullopt;
  return VisibleBroker{id, *address, unless_empty(broker->rack), broker->is_active()};
}

std::vector<VisibleBroker> visible_brokers(const Call& call, bool with_inactive) {
  std::set<BrokerId> ids{call.metadata.node_id()};
  for (const auto& [id, broker] : call.metadata.image().brokers()) ids.insert(id);
  std::vector<VisibleBroker> visible;
  for (const BrokerId id : ids) {
    std::optional<VisibleBroker> broker = find_visible(call, id);
    if (broker && (broker->is_active || with_inactive)) visible.push_back(std::move(*broker));
  }
  return visible;
}

Replicas offline_replicas(const Call& call, const Placement& placement) {
  Replicas offline = placement.replicas;
  std::erase_if(offline, [&](BrokerId id) {
    return id == call.metadata.node_id() || call.metadata.image().is_active(id);
  });
  return offline;
}

}  // namespace twinlog::engine
