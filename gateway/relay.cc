#include "gateway/relay.h"

#include "common/base/log.h"
#include "gateway/broker_hosts.h"
#include "gateway/routes.h"

namespace twinlog::gateway {

Relay::Relay(Context& shared, server::Session& client, std::int32_t port_index)
    : context(shared),
      session(client),
      port_index_(port_index),
      entry_(context.relays.insert(context.relays.end(), this)) {
  session.awaits_login = context.settings.listener.sasl;
}

Relay::~Relay() { context.relays.erase(entry_); }

const protocol::Api* Relay::find_api(std::int16_t key) const {
  const Route* route = find_route(key);
  return route != nullptr ? &route->api : nullptr;
}

Task<Frame> Relay::handle(Bytes request, const protocol::RequestHeader& header) {
  const Route& route = *find_route(header.api_key);
  if (session.awaits_login && route.kind != Route::Kind::login)
    throw Error("it sent {} without being logged in by SASL", route.api.name);
  header_ = header;
  ++context.published.requests;
  context.published.request_bytes += static_cast<std::int64_t>(request.size());
  if (!era_) co_await connect();
  if (route.kind == Route::Kind::awaited && is_held(HoldStage::all)) co_await wait_while(HoldStage::all);
  co_return co_await route.serve(*this, std::move(request));
}

// While the site is down the client waits here, so that its backoff does not grow before a forced failover.
Task<> Relay::connect() {
  constexpr Duration pause{200};
  while (true) {
    require_open();
    const std::shared_ptr<Era> era = context.era;
    Site* site = era ? &context.site(era->stored().live) : nullptr;
    const std::optional<std::string> refusal = site != nullptr ? site->refusal() : std::nullopt;
    if (refusal && !refusal->empty()) throw Error("{}", *refusal);
    if (refusal) {
      const std::optional<Address> broker = broker_on(*site);
      const Address address = broker ? *broker : site->any_broker();
      const std::optional<Error> failure = co_await io::error_of(upstream_.open(address, site->tls()));
      if (era != context.era) continue;
      if (!failure) {
        era_ = era;
        co_return;
      }
      if (failure->is(ErrorKind::tls)) throw Error("{}: {}", to_string(address), failure->what());
      if (broker && site->is_up(steady_now())) throw Error{*failure};
    }
    co_await context.changed.wait_for(pause);
  }
}

std::optional<Address> Relay::broker_on(const Site& site) const {
  const Address* named =
      mirror::find_in(site.named_brokers, broker_named(session.server_name, context.settings.broker_hosts));
  return named != nullptr ? *named : site.ports.at(port_index_);
}

void Relay::require_open() const {
  if (is_closed_ || session.has_disconnected || context.is_stopping)
    throw Error(ErrorKind::connection, "it ended while it waited");
}

Task<> Relay::wait_while(HoldStage stage) {
  constexpr Duration disconnect_check{500};
  while (is_held(stage) || !context.has_lease()) {
    require_open();
    co_await context.changed.wait_for(disconnect_check);
  }
  require_open();
}

Task<Bytes> Relay::pass_on(const Bytes& request) { return forward(framed(request), true); }

Task<Bytes> Relay::forward(Frame request, bool has_response) {
  const Route::Kind kind = find_route(header_.api_key)->kind;
  if (kind != Route::Kind::login && (is_held(HoldStage::all) || !context.has_lease()))
    co_await wait_while(HoldStage::all);
  // A failure ends the connection, and so needs no counting down.
  const int count = kind == Route::Kind::awaited ? 1 : 0;
  in_flight_ += count;
  Bytes response = co_await upstream_.exchange(std::move(request), has_response);
  in_flight_ -= count;
  // A late response may be from after a failback, and have the offsets of another era.
  if (!context.has_lease()) co_await wait_while(HoldStage::all);
  context.published.response_bytes += static_cast<std::int64_t>(response.size());
  co_return response;
}

bool Relay::lacks(const std::string& topic) {
  return era_->stored().live == mirror::Side::target && !context.copied.contains(topic);
}

void Relay::run_in_background(Task<> task) { tasks_.spawn(run_counted(std::move(task))); }

Task<> Relay::run_counted(Task<> task) {
  ++in_flight_;
  const std::optional<Error> failure = co_await io::error_of(std::move(task));
  --in_flight_;
  if (failure && !is_closed_)
    log::warning("{} gateway: for the client at {}: {}", context.settings.flow, session.host,
                 failure->what());
}

void Relay::close() {
  is_closed_ = true;
  upstream_.close();
  session.close();
}

}  // namespace twinlog::gateway
