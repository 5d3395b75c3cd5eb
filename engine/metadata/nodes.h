#pragma once

// What the metadata says of the cluster's nodes.

#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/base/ids.h"
#include "common/protocol/field.h"

namespace twinlog::engine {

// Which cluster something belongs to. Either part is empty for as long as it is not known.
struct ClusterIdentity {
  std::string id;
  std::string nonce;  // Random. It tells apart two clusters that were given the same id.

  [[nodiscard]] bool conflicts_with(const ClusterIdentity& other) const {
    const auto differ = [](const std::string& one, const std::string& two) {
      return !one.empty() && !two.empty() && one != two;
    };
    return differ(id, other.id) || differ(nonce, other.nonce);
  }

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.nonce); }
};

// With the cure.
std::string describe_conflict(std::string_view owner, const ClusterIdentity& own,
                              const ClusterIdentity& other);

enum class BrokerState : std::int8_t {
  active,
  fenced,   // Its heartbeats have stopped. It is unfenced when they resume.
  stopped,  // After a controlled shutdown.
};

struct BrokerRegistration {
  struct Listener {
    std::string name;
    Address address;

    static void fields(auto& m, auto& field) { protocol::each(field, m.name, m.address); }
  };

  BrokerId id;
  BrokerEpoch epoch;
  BrokerState state = BrokerState::active;
  std::string rack;
  std::vector<Listener> listeners;

  [[nodiscard]] bool is_active() const { return state == BrokerState::active; }
  // Null if it has no such listener.
  [[nodiscard]] const Address* address_on(std::string_view listener) const {
    for (const Listener& each : listeners) {
      if (each.name == listener) return &each.address;
    }
    return nullptr;
  }

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.id, m.epoch, m.state, m.rack, m.listeners);
  }
};

}  // namespace twinlog::engine
