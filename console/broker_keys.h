#pragma once

#include "console/api/console_config.h"
#include "engine/settings/settings.h"

namespace twinlog::console {

// A standalone broker's keys: the engine's, and those that begin with "http.".
struct BrokerKeys {
  engine::Properties engine;
  mirror::HttpSettings http;
  client::SiteSettings client;  // From http.client.*: how the console logs in to the broker.
  std::vector<Problem> errors;
};

// Checks them all.
BrokerKeys split_broker_keys(const engine::Properties& keys);
// `listener` is where the broker is reached, unless its keys say otherwise.
ConsoleConfig console_config_of(const BrokerKeys& keys, const std::string& site, const Address& listener);

}  // namespace twinlog::console
