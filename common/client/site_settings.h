#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/base/clock.h"
#include "common/security/settings.h"

namespace twinlog::client {

// How to reach one cluster. The wire client and librdkafka are both set up from this.
struct SiteSettings {
  std::string alias;  // Names the site in messages.
  std::vector<Address> bootstrap;
  std::string client_id = "twinlog";
  Duration connect_timeout{10'000};
  Duration request_timeout{30'000};
  security::ClientSecurity security;
  // Every Java client key that reaches this client, without its prefix. May hold secrets.
  std::map<std::string, std::string> properties;

  friend bool operator==(const SiteSettings&, const SiteSettings&) = default;
};

}  // namespace twinlog::client
