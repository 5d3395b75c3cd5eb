#include "gateway/context.h"
#include "gateway/broker_hosts.h"

namespace twinlog::gateway {

Context::Context(const mirror::GatewaySettings& gateway, mirror::FlowContext& flow)
    : settings(gateway),
      state(flow.state()),
      sites{Site{flow.source_admin, gateway.broker_ports, gateway.accepts_host_acls},
            Site{flow.target_admin, gateway.broker_ports, gateway.accepts_host_acls}},
      copied(flow.topics) {}

Address Context::address_of(Site& site, BrokerId id, const Address& broker) {
  if (settings.broker_hosts.empty()) return listen(site.ports.learn(id, broker));
  site.named_brokers[id] = broker;
  return {host_of(id, settings.broker_hosts), settings.listener.advertised.port};
}

const mirror::TransactionalIdOwner* Context::owner_of(const std::string& transactional_id) const {
  const auto* stored = mirror::find_in(state.gateways().owners, transactional_id);
  const auto* own = mirror::find_in(new_owners, transactional_id);
  return own == nullptr || (stored != nullptr && stored->producer > own->producer) ? stored : own;
}

}  // namespace twinlog::gateway
