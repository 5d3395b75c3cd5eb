#include "console/broker_keys.h"

#include "common/login/read_security.h"
#include "console/http/message.h"
#include "engine/engine.h"
#include "mirror/config/document.h"

namespace twinlog::console {
namespace {

const std::string client_prefix = "http.client.";

void read_client(BrokerKeys& keys) {
  std::vector<Problem> problems;
  keys.client.security = login::read_client_security(keys.client.properties, problems);
  if (const std::string text = field(keys.client.properties, "bootstrap.servers"); !text.empty()) {
    const std::optional<Address> address = parse_address(text);
    if (address) keys.client.bootstrap = {*address};
    if (!address) problems.push_back({"bootstrap.servers", "give one listener's host and port"});
  }
  for (const Problem& problem : problems) {
    if (problem.severity == Severity::error)
      keys.errors.push_back({client_prefix + problem.key, problem.message});
  }
}

}  // namespace

BrokerKeys split_broker_keys(const engine::Properties& keys) {
  BrokerKeys split;
  std::vector<properties::Entry> http;
  for (const auto& [key, value] : keys) {
    if (key.starts_with(client_prefix)) {
      split.client.properties[key.substr(client_prefix.size())] = value;
    } else if (key.starts_with("http.") && mirror::find_key(key) != nullptr) {
      http.push_back({key, value, static_cast<int>(http.size()) + 1, true});
    } else {
      split.engine[key] = value;
    }
  }
  split.errors = engine::validate(split.engine).errors;
  mirror::Document document{std::move(http)};
  split.http = read_http_settings(document);
  for (const Problem& problem : document.problems()) split.errors.push_back({problem.key, problem.message});
  read_client(split);
  return split;
}

ConsoleConfig console_config_of(const BrokerKeys& keys, const std::string& site, const Address& listener) {
  client::SiteSettings client = keys.client;
  client.alias = site;
  if (client.bootstrap.empty()) client.bootstrap = {listener};
  return {.http = keys.http, .sites = {{site, std::move(client)}}};
}

}  // namespace twinlog::console
