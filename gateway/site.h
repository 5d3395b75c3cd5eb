#pragma once

#include "common/client/cluster.h"
#include "gateway/broker_ports.h"

namespace twinlog::security {
class TlsContext;
}

namespace twinlog::gateway {

// One of the flow's two sites, as the gateway's clients reach it.
class Site {
 public:
  // `admin` has the mirror's login, and serves only the gateway's own questions.
  Site(client::Cluster& admin, std::int32_t broker_ports, bool accepts_host_acls);

  // Both throw Error, and then leave what was known.
  Task<> describe_brokers();
  Task<> check_acls();

  // Each broker in turn.
  Address any_broker();
  [[nodiscard]] bool is_up(Instant now) const;
  [[nodiscard]] client::Cluster& admin() const { return *admin_; }
  // With the site's trust, and without the mirror's certificate. Null without TLS.
  [[nodiscard]] security::TlsContext* tls() const { return tls_; }
  // Why clients may not use the site, with the cure. Empty if they may, and nothing until that is known.
  [[nodiscard]] const std::optional<std::string>& refusal() const { return refusal_; }

  BrokerPorts ports;
  std::map<BrokerId, Address> named_brokers;  // In place of those, under `gateway.broker.hosts`.
  std::string port_failure;                   // Why a broker has none, with the cure.

 private:
  client::Cluster* admin_;
  security::TlsContext* tls_ = nullptr;
  bool accepts_host_acls_;
  std::optional<std::string> refusal_;
  std::size_t next_broker_ = 0;
  Instant heard_;
};

}  // namespace twinlog::gateway
