#include "gateway/broker_ports.h"

#include "common/base/error.h"

namespace twinlog::gateway {

std::int32_t BrokerPorts::learn(BrokerId id, const Address& address) {
  for (std::int64_t tries = 0; tries < count_; ++tries) {
    const auto port_index = static_cast<std::int32_t>(1 + ((id.value + tries) % count_));
    Broker& broker = brokers_.try_emplace(port_index, Broker{id}).first->second;
    if (broker.id != id) continue;
    broker.address = address;
    return port_index;
  }
  throw Error("no port is left for broker {}; raise gateway.broker.ports", id.value);
}

std::optional<Address> BrokerPorts::at(std::int32_t port_index) const {
  const auto found = brokers_.find(port_index);
  return found == brokers_.end() ? std::nullopt : std::optional{found->second.address};
}

}  // namespace twinlog::gateway
