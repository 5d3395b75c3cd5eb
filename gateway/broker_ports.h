#pragma once

#include <map>
#include <optional>

#include "common/base/address.h"
#include "common/base/ids.h"

namespace twinlog::gateway {

// Which of the ports after the gateway's own stands for each broker of one site. That follows from the
// broker's id, so that gateways behind one address agree. Does no I/O.
class BrokerPorts {
 public:
  explicit BrokerPorts(std::int32_t count) : count_(count) {}

  // Returns the index of the broker's port, from 1 to the count. Throws Error if all are taken.
  std::int32_t learn(BrokerId id, const Address& address);
  [[nodiscard]] std::optional<Address> at(std::int32_t port_index) const;

 private:
  struct Broker {
    BrokerId id;
    Address address;
  };

  std::int32_t count_;
  std::map<std::int32_t, Broker> brokers_;
};

}  // namespace twinlog::gateway
