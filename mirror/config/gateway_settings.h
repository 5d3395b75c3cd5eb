#pragma once

#include "common/server/settings.h"

namespace twinlog::mirror {

inline constexpr std::string_view broker_id_mark = "{id}";

struct GatewaySettings {
  std::string flow;
  server::ListenerSettings listener;
  server::Properties tls_keys;  // May hold secrets.
  server::ConnectionLimits limits;
  std::int32_t broker_ports = 0;
  std::string broker_hosts;  // With `broker_id_mark` in it. If given, brokers have names in place of ports.
  bool accepts_host_acls = false;

  friend bool operator==(const GatewaySettings&, const GatewaySettings&) = default;
};

}  // namespace twinlog::mirror
