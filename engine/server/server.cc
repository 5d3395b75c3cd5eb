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

Server::Acceptor::Acceptor(io::Loop& loop, const ListenerSettings& settings)
    : listener(loop, settings.bound), endpoint{settings.name, settings.advertised} {
  if (endpoint.advertised.host.empty()) endpoint.advertised.host = asio::ip::host_name();
  if (endpoint.advertised.port == 0) endpoint.advertised.port = listener.port();
}

Server::Server(io::Loop& loop, const Settings& settings) {
  for (const ListenerSettings& listener : settings.listeners) {
    std::vector<KeyProblem> errors;
    ListenerSecurity security = read_listener_security(listener, settings.properties, errors);
    throw_first(errors);
    Endpoint& endpoint = acceptors_.emplace_back(loop, listener).endpoint;
    endpoint.security = std::move(security);
    if (listener.of_controller) endpoint.roles = ListenerRole::controllers;
    const std::optional<ListenerSettings>& among_brokers = settings.cluster.to_brokers;
    if (among_brokers && among_brokers->name == listener.name) endpoint.roles |= ListenerRole::brokers;
  }
}

void Server::serve(Broker& broker, ListenerRole role) {
  if (!quotas_) {
    quotas_.emplace(broker.metadata.config().network);
    io::spawn(enforce_deadlines());
  }
  for (Acceptor& acceptor : acceptors_) {
    if ((acceptor.endpoint.roles & role) == 0) continue;
    acceptor.endpoint.mechanisms = make_sasl_mechanisms(acceptor.endpoint.security, broker.metadata.image());
    io::spawn(accept(acceptor, broker));
  }
}

std::vector<Address> Server::advertised() const {
  std::vector<Address> addresses;
  addresses.reserve(acceptors_.size());
  for (const Acceptor& acceptor : acceptors_) addresses.push_back(acceptor.endpoint.advertised);
  return addresses;
}

Task<> Server::accept(Acceptor& acceptor, Broker& broker) {
  const std::string subject = fmt::format("listener {}", to_string(acceptor.endpoint.advertised));
  while (true) {
    try {
      std::unique_ptr<io::Stream> stream = co_await acceptor.listener.accept();
      io::spawn(serve_connection(std::move(stream), acceptor.endpoint, broker, *quotas_));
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
    quotas_->close_overdue(steady_now());
  }
}

}  // namespace twinlog::engine
