#include "engine/settings/listeners.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "common/config/values.h"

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
  ListenerReader(Settings& settings, std::vector<Problem>& errors)
      : properties_(&settings.properties), cluster_(&settings.cluster), errors_(&errors) {}

  std::vector<ListenerSettings> read() {
    const std::size_t earlier_errors = errors_->size();
    const std::vector<Endpoint> bound =
        value("listeners").empty() ? older_listener() : endpoints("listeners");
    const std::vector<std::string> controllers =
        properties::parse_list(upper_case(value("controller.listener.names")));
    Properties protocols = protocol_map();
    if (errors_->size() > earlier_errors) return {};

    std::vector<ListenerSettings> listeners;
    for (const Endpoint& endpoint : bound) {
      if (std::ranges::count(controllers, endpoint.name) == 0)
        listeners.push_back(listener(endpoint, protocols));
    }
    check_role(listeners);
    if (!listeners.empty() && value("advertised.listeners").empty() && value("listeners").empty())
      advertise_older(listeners.front());
    for (const Endpoint& endpoint : endpoints("advertised.listeners")) {
      if (std::ranges::count(controllers, endpoint.name) == 0) advertise(endpoint, listeners);
    }
    if (!cluster_->is_standalone() && !listeners.empty()) choose_for_brokers(listeners);
    if (!cluster_->voters.empty()) add_controllers(controllers, bound, protocols, listeners);
    check_ports(listeners);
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

  void check_role(const std::vector<ListenerSettings>& for_clients) {
    if (cluster_->is_broker && for_clients.empty())
      complain("listeners", "has no listener for clients: add one, such as PLAINTEXT://:9092");
    if (!cluster_->is_broker && !for_clients.empty()) {
      complain("listeners",
               "must hold only controller.listener.names on a node that is no broker, such as "
               "CONTROLLER://:9093");
    }
  }

  void choose_for_brokers(const std::vector<ListenerSettings>& listeners) {
    const std::string key = "inter.broker.listener.name";
    std::string name = upper_case(value(value(key).empty() ? "security.inter.broker.protocol" : key));
    if (name.empty()) name = listeners.size() == 1 ? listeners.front().name : "PLAINTEXT";
    const auto found = std::ranges::find(listeners, name, &ListenerSettings::name);
    if (found != listeners.end()) {
      cluster_->to_brokers = *found;
    } else {
      complain(key, fmt::format("must name the listener that brokers use among themselves, such as {}",
                                listeners.front().name));
    }
  }

  void add_controllers(const std::vector<std::string>& names, const std::vector<Endpoint>& bound,
                       Properties& protocols, std::vector<ListenerSettings>& listeners) {
    if (names.empty()) return complain("controller.listener.names", "must be set, such as to CONTROLLER");
    // Beside a secured listener, plain text is never assumed: it would be a way round that one.
    const bool all_plain =
        std::ranges::none_of(listeners, [](const auto& each) { return each.tls || each.sasl; });
    for (const std::string& name : names) {
      if (all_plain && !is_protocol(name)) protocols.try_emplace(name, "PLAINTEXT");
      const auto own = std::ranges::find(bound, name, &Endpoint::name);
      ListenerSettings settings = listener(own == bound.end() ? Endpoint{name} : *own, protocols);
      settings.of_controller = true;
      if (!cluster_->to_controllers) cluster_->to_controllers = settings;
      if (!cluster_->is_controller) continue;
      if (own != bound.end()) {
        listeners.push_back(std::move(settings));
      } else if (name == names.front()) {
        complain("listeners", fmt::format("must hold {0} on a controller, such as {0}://:9093", name));
      }
    }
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
  ClusterSettings* cluster_;
  std::vector<Problem>* errors_;
};

}  // namespace

void read_listeners(Settings& settings, std::vector<Problem>& errors) {
  settings.listeners = ListenerReader{settings, errors}.read();
}

}  // namespace twinlog::engine
