#include "engine/settings/listeners.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "common/properties/values.h"

namespace twinlog::engine {
namespace {

constexpr std::uint16_t default_port = 9092;
constexpr const char* protocol_map_key = "listener.security.protocol.map";

struct Endpoint {
  std::string name;
  Address address;
};

std::string upper_case(std::string_view text) {
  std::string upper{text};
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return upper;
}

bool is_protocol(std::string_view name) {
  return name == "PLAINTEXT" || name == "SSL" || name == "SASL_PLAINTEXT" || name == "SASL_SSL";
}

bool is_every_interface(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

class ListenerReader {
 public:
  ListenerReader(const Properties& properties, std::vector<KeyProblem>& errors)
      : properties_(&properties), errors_(&errors) {}

  std::vector<ListenerSettings> read() {
    const std::size_t earlier_errors = errors_->size();
    const std::vector<Endpoint> bound =
        value("listeners").empty() ? older_listener() : endpoints("listeners");
    const std::vector<std::string> controllers =
        properties::parse_list(upper_case(value("controller.listener.names")));
    const Properties protocols = protocol_map();
    if (errors_->size() > earlier_errors) return {};

    std::vector<ListenerSettings> listeners;
    for (const Endpoint& endpoint : bound) {
      if (std::ranges::count(controllers, endpoint.name) == 0)
        listeners.push_back(listener(endpoint, protocols));
    }
    if (listeners.empty())
      complain("listeners", "has no listener for clients: add one, such as PLAINTEXT://:9092");
    check_ports(listeners);
    if (value("advertised.listeners").empty() && value("listeners").empty()) {
      advertise_older(listeners.front());
    }
    for (const Endpoint& endpoint : endpoints("advertised.listeners")) {
      if (std::ranges::count(controllers, endpoint.name) == 0) advertise(endpoint, listeners);
    }
    return listeners;
  }

 private:
  [[nodiscard]] std::string value(const std::string& key) const {
    const auto found = properties_->find(key);
    return found == properties_->end() ? "" : std::string{properties::trim(found->second)};
  }

  void complain(std::string key, std::string reason) {
    errors_->push_back({std::move(key), std::move(reason)});
  }

  std::uint16_t port(const std::string& key, std::uint16_t otherwise) {
    if (value(key).empty()) return otherwise;
    const auto number = properties::parse_integer(value(key));
    if (number && std::in_range<std::uint16_t>(*number)) return static_cast<std::uint16_t>(*number);
    complain(key, "must be a port, from 0 to 65535");
    return otherwise;
  }

  std::vector<Endpoint> older_listener() {
    return {{"PLAINTEXT", {value("host.name"), port("port", default_port)}}};
  }

  void advertise_older(ListenerSettings& listener) {
    if (const std::string host = value("advertised.host.name"); !host.empty())
      listener.advertised.host = host;
    listener.advertised.port = port("advertised.port", listener.advertised.port);
  }

  std::vector<Endpoint> endpoints(const std::string& key) {
    std::vector<Endpoint> list;
    for (const std::string& item : properties::parse_list(value(key))) {
      const std::size_t name_end = item.find("://");
      const std::optional<Address> address = parse_address(item);
      const std::string name = upper_case(item.substr(0, name_end));
      if (name_end == std::string::npos || name.empty() || !address) {
        complain(key,
                 fmt::format(
                     "\"{}\" is not a listener: write NAME://host:port, such as PLAINTEXT://localhost:9092",
                     item));
      } else if (std::ranges::count(list, name, &Endpoint::name) > 0) {
        complain(key, fmt::format("has two listeners called {}: give each its own name", name));
      } else {
        list.push_back({name, *address});
      }
    }
    return list;
  }

  Properties protocol_map() {
    Properties protocols;
    for (const std::string& item : properties::parse_list(upper_case(value(protocol_map_key)))) {
      const std::string_view pair = item;
      const std::size_t colon = pair.find(':');
      const std::string_view protocol =
          colon == std::string::npos ? "" : properties::trim(pair.substr(colon + 1));
      if (!is_protocol(protocol)) {
        complain(
            protocol_map_key,
            fmt::format(
                "\"{}\" must be a listener's name, a colon, and PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL",
                item));
      }
      protocols.emplace(properties::trim(pair.substr(0, colon)), protocol);
    }
    return protocols;
  }

  ListenerSettings listener(const Endpoint& endpoint, const Properties& protocols) {
    const auto mapped = protocols.find(endpoint.name);
    const std::string& protocol = mapped == protocols.end() ? endpoint.name : mapped->second;
    if (!is_protocol(protocol)) {
      complain(
          "listeners",
          fmt::format(
              "{0} has no security protocol: add {0}:PLAINTEXT (or SSL, SASL_PLAINTEXT, SASL_SSL) to {1}",
              endpoint.name, protocol_map_key));
    }
    Address advertised = endpoint.address;
    if (is_every_interface(advertised.host)) advertised.host.clear();
    return {endpoint.name, endpoint.address, advertised, protocol.ends_with("SSL"),
            protocol.starts_with("SASL")};
  }

  void check_ports(const std::vector<ListenerSettings>& listeners) {
    std::map<Address, std::string> users;
    for (const ListenerSettings& listener : listeners) {
      const auto [first, added] = users.emplace(listener.bound, listener.name);
      if (added || listener.bound.port == 0) continue;
      complain("listeners", fmt::format("{} and {} both use port {}: give each its own", first->second,
                                        listener.name, listener.bound.port));
    }
  }

  void advertise(const Endpoint& endpoint, std::vector<ListenerSettings>& listeners) {
    const auto listener = std::ranges::find(listeners, endpoint.name, &ListenerSettings::name);
    if (listener == listeners.end()) {
      complain("advertised.listeners",
               fmt::format("names {}, which is not in listeners: use the same names in both", endpoint.name));
    } else if (is_every_interface(endpoint.address.host)) {
      complain("advertised.listeners",
               fmt::format("clients cannot connect to {}: give this machine's name or address",
                           endpoint.address.host));
    } else {
      listener->advertised = endpoint.address;
    }
  }

  const Properties* properties_;
  std::vector<KeyProblem>* errors_;
};

}  // namespace

std::vector<ListenerSettings> read_listeners(const Properties& properties, std::vector<KeyProblem>& errors) {
  return ListenerReader{properties, errors}.read();
}

}  // namespace twinlog::engine
