#pragma once

// The APIs that a gateway serves. A handler has one of these forms:
//
//   Task<Response> handle(Relay& relay, Request& request);   and may leave the response out by an optional
//   Task<Frame> handle(Relay& relay, Bytes request);
//
// Throwing Error closes the connection.

#include "gateway/relay.h"

namespace twinlog::gateway {

struct Route {
  enum class Kind : std::uint8_t {
    awaited,    // A switch waits for its response.
    long_poll,  // It changes nothing that a switch carries over.
    login,      // It needs no login, and is never held.
  };

  protocol::Api api;
  std::function<Task<Frame>(Relay&, Bytes)> serve;
  Kind kind{};

  [[nodiscard]] Route until(protocol::Version last) && {
    api.versions.last = last;
    return std::move(*this);
  }
};

// Null for an API that is not served.
const Route* find_route(std::int16_t key);

// With its size before it.
Frame framed(const Bytes& message);
// For an API that says nothing of addresses, offsets, epochs or ids.
Task<Frame> pass_through(Relay& relay, Bytes request);

template <class Request, class Response>
Task<Frame> serve_decoded(Task<Response> (*handle)(Relay&, Request&), Relay& relay, Bytes frame) {
  auto request = protocol::decode_request<Request>(std::move(frame));
  const std::optional<typename Request::Response> response = co_await handle(relay, request);
  co_return response ? protocol::encode_response<Request>(*response, relay.header()) : Frame{};
}

template <class Request, class Response>
Route route_of(Task<Response> (*handle)(Relay&, Request&), Route::Kind kind = {}) {
  return {Request::api, std::bind_front(&serve_decoded<Request, Response>, handle), kind};
}

std::vector<Route> login_routes();
std::vector<Route> discovery_routes();
std::vector<Route> record_routes();
std::vector<Route> committed_offset_routes();
std::vector<Route> member_routes();
std::vector<Route> transaction_routes();

// What a switch has the gateway do for each client, once it is held.
Task<> leave_groups(Relay& relay);
Task<> abort_transactions(Relay& relay);

// Whether the producer must abort and ask for a new id before it can go on.
bool is_stale(const Relay& relay, mirror::ClientProducer producer);

}  // namespace twinlog::gateway
