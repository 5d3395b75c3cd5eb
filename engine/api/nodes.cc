#include "engine/api/nodes.h"

#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

std::optional<std::string> unless_empty(const std::string& rack) {
  return rack.empty() ? std::nullopt : std::optional{rack};
}

}  // namespace

// This node uses its own address, because a standalone one may have been unable to register.
std::optional<VisibleBroker> find_visible(const RequestContext& context, BrokerId id) {
  if (id == context.metadata.node_id())
    return VisibleBroker{id, context.session.advertised, unless_empty(context.metadata.config().rack)};
  const BrokerRegistration* broker = context.metadata.image().find_broker(id);
  const Address* address = broker == nullptr ? nullptr : broker->address_on(context.session.listener);
  if (address == nullptr) return std::nullopt;
  return VisibleBroker{id, *address, unless_empty(broker->rack), broker->is_active()};
}

std::vector<VisibleBroker> visible_brokers(const RequestContext& context, bool with_inactive) {
  std::set<BrokerId> ids{context.metadata.node_id()};
  for (const auto& [id, broker] : context.metadata.image().brokers()) ids.insert(id);
  std::vector<VisibleBroker> visible;
  for (const BrokerId id : ids) {
    std::optional<VisibleBroker> broker = find_visible(context, id);
    if (broker && (broker->is_active || with_inactive)) visible.push_back(std::move(*broker));
  }
  return visible;
}

Replicas offline_replicas(const RequestContext& context, const PartitionRegistration& registration) {
  Replicas offline = registration.replicas;
  std::erase_if(offline, [&](BrokerId id) {
    return id == context.metadata.node_id() || context.metadata.image().is_active(id);
  });
  return offline;
}

}  // namespace twinlog::engine
