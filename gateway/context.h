#pragma once

#include <array>
#include <set>

#include <list>
#include "gateway/copied_topics.h"
#include "gateway/era.h"
#include "gateway/hold.h"
#include "gateway/site.h"
#include "mirror/config/gateway_settings.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::gateway {

class Relay;

// What the connections of one gateway share, on its loop.
struct Context {
  Context(const mirror::GatewaySettings& gateway, mirror::FlowContext& flow);

  [[nodiscard]] Site& site(mirror::Side side) { return sites.at(static_cast<std::size_t>(side)); }
  // The address that stands for a broker, at which the gateway listens from now on. Throws Error if it
  // cannot.
  Address address_of(Site& site, BrokerId id, const Address& broker);
  [[nodiscard]] bool has_lease() const { return steady_now() < lease_end; }
  // Null if no gateway has seen one.
  [[nodiscard]] const mirror::TransactionalIdOwner* owner_of(const std::string& transactional_id) const;

  const mirror::GatewaySettings& settings;
  const mirror::State& state;
  std::array<Site, 2> sites;
  CopiedTopics copied;
  std::function<Address(std::int32_t port_index)> listen;

  std::shared_ptr<Era> era;  // Null while it is not known.
  Instant era_opened;        // When its clients were let go, unless the gateway has started since.
  Hold hold;
  Instant lease_end;       // Until then no switch can have passed this gateway by and returned to its site.
  Instant unfenced_until;  // Likewise, no switch can have fenced the site.
  io::Event changed;       // Any of those.
  bool is_stopping = false;

  std::list<Relay*> relays;
  std::map<std::string, mirror::TransactionalIdOwner> new_owners;  // Until the flow's state has them.
  std::set<mirror::ClientProducer> aborted;                        // By the gateway, in this era.
  mirror::PublishedGateway published;
};

}  // namespace twinlog::gateway
