#pragma once

#include "engine/api/login.h"

namespace twinlog::engine {

// What the connections of one listener share.
struct Endpoint {
  std::string name;
  Address advertised;
  SaslMechanisms mechanisms;
};

}  // namespace twinlog::engine
