#pragma once

#include "engine/server/listener_security.h"

namespace twinlog::engine {

// What the connections of one listener share.
struct Endpoint {
  std::string name;
  Address advertised;
  unsigned roles = ListenerRole::clients;
  ListenerSecurity security;
  SaslMechanisms mechanisms;
};

}  // namespace twinlog::engine
