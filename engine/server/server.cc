#include "engine/server/server.h"

#include <asio/ip/host_name.hpp>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/server/connection.h"

namespace twinlog::engine {
namespace {

constexpr Duration deadline_precision{500};
constexpr Duration pause_after_failed_accept{100};

}  // namespace

Server::Door::Door(io::Loop& loop, const ListenerSettings& settings)
    : listener(loop, settings.bound), endpoint{settings.name, settings.advertised} {
  if (endpoint.advertised.host.empty()) endpoint.advertised.host = asio::ip::host_name();
  if (endpoint.advertised.port == 0) endpoint.advertised.port = listener.port();
}

Server::Server(io::Loop& loop, const Settings& settings) {
  for (const ListenerSettings& listener : settings.listeners) {
    std::vector<KeyProblem> errors;
    ListenerSecurity security = read_listener_security(listener, settings.properties, errors);
    throw_first(errors);
    Endpoint& endpoint = doors_.emplace_back(loop, listener).endpoint;
    endpoint.security = std::move(security);
    if (listener.of_controller) endpoint.audiences = Audience::controllers;
    const std::optional<ListenerSettings>& among_brokers = settings.cluster.to_brokers;
    if (among_brokers && among_brokers->name == listener.name) endpoint.audiences |= Audience::brokers;
  }
}

void Server::serve(Broker& broker, Audience audience) {
  if (!ledger_) {
    ledger_.emplace(broker.metadata.config().network);
    io::spawn(enforce_deadlines());
  }
  for (Door& door : doors_) {
    if ((door.endpoint.audiences & audience) == 0) continue;
    door.endpoint.mechanisms = make_sasl_mechanisms(door.endpoint.security, broker.metadata.image());
    io::spawn(accept(door, broker));
  }
}

std::vector<Address> Server::advertised() const {
  std::vector<Address> addresses;
  addresses.reserve(doors_.size());
  for (const Door& door : doors_) addresses.push_back(door.endpoint.advertised);
  return addresses;
}

Task<> Server::accept(Door& door, Broker& broker) {
  const std::string subject = fmt::format("listener {}", to_string(door.endpoint.advertised));
  while (true) {
    try {
      std::unique_ptr<io::Stream> stream = co_await door.listener.accept();
      io::spawn(serve_connection(std::move(stream), door.endpoint, broker, *ledger_));
      continue;
    } catch (const io::ConnectionError& fault) {
      log::trouble(subject, fmt::format("{} cannot take a connection: {}", subject, fault.what()));
    }
    co_await io::sleep_for(pause_after_failed_accept);
  }
}

Task<> Server::enforce_deadlines() {
  while (true) {
    co_await io::sleep_for(deadline_precision);
    ledger_->close_overdue(steady_now());
  }
}

}  // namespace twinlog::engine
