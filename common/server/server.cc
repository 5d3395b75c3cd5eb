#include "common/server/server.h"

#include <asio/ip/host_name.hpp>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/server/oauth_login.h"

namespace twinlog::server {
namespace {

constexpr Duration deadline_precision{500};
constexpr Duration pause_after_failed_accept{100};

}  // namespace

Server::Acceptor::Acceptor(io::Loop& loop, const ListenerSettings& settings)
    : listener(loop, settings.bound), endpoint{settings.name, settings.advertised} {
  if (endpoint.advertised.host.empty()) endpoint.advertised.host = asio::ip::host_name();
  if (endpoint.advertised.port == 0) endpoint.advertised.port = listener.port();
}

Server::Server(io::Loop& loop, const std::vector<ListenerSettings>& listeners, const Properties& properties) {
  for (const ListenerSettings& listener : listeners) {
    std::vector<Problem> errors;
    ListenerSecurity security = read_listener_security(listener, properties, errors);
    throw_first(errors);
    acceptors_.emplace_back(loop, listener).endpoint.security = std::move(security);
  }
}

std::size_t Server::add_listener(io::Loop& loop, const ListenerSettings& listener) {
  acceptors_.emplace_back(loop, listener).endpoint.security = acceptors_.front().endpoint.security;
  return acceptors_.size() - 1;
}

void Server::serve(std::size_t listener, const ConnectionLimits& limits, const ScramStore& users,
                   MakeHandler make_handler) {
  if (!quotas_) {
    quotas_.emplace(limits);
    tasks_.spawn(enforce_deadlines());
  }
  Acceptor& acceptor = acceptors_.at(listener);
  acceptor.endpoint.mechanisms = make_sasl_mechanisms(acceptor.endpoint.security, users);
  acceptor.endpoint.make_handler = std::move(make_handler);
  tasks_.spawn(accept(acceptor));
}

std::vector<Address> Server::advertised() const {
  std::vector<Address> addresses;
  addresses.reserve(acceptors_.size());
  for (const Acceptor& acceptor : acceptors_) addresses.push_back(acceptor.endpoint.advertised);
  return addresses;
}

Task<> Server::accept(Acceptor& acceptor) {
  if (OAuthLogin* oauth = acceptor.endpoint.security.oauth.get()) {
    co_await oauth->refresh();
    tasks_.spawn(oauth->keep_refreshing());
  }
  const std::string subject = fmt::format("listener {}", to_string(acceptor.endpoint.advertised));
  while (true) {
    try {
      std::unique_ptr<io::Stream> stream = co_await acceptor.listener.accept();
      tasks_.spawn(serve_connection(std::move(stream), acceptor.endpoint, *quotas_));
      continue;
    } catch (const Error& fault) {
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

}  // namespace twinlog::server
