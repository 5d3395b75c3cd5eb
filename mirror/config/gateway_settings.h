#pragma once

#include "common/server/settings.h"

namespace twinlog::mirror {

struct GatewaySettings {
  std::string flow;
  server::ListenerSettings listener;
  server::Properties tls_keys;  // May hold secrets.
  server::ConnectionLimits limits;
  std::int32_t broker_ports = 0;
  bool accepts_host_acls = false;

  friend bool operator==(const GatewaySettings&, const GatewaySettings&) = default;
};

}  // namespace twinlog::mirror
