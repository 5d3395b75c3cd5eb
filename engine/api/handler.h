#pragma once

// Each API has one file here, which defines its handler:
//
//   HeartbeatResponse handle(const HeartbeatRequest& request, const Call& call) { ... }
//   Handler heartbeat_handler() { return make_handler(&handle); }
//
// The function returns the response, or an optional one if it may send none, or a Task of either.
// A connection's requests are handled one at a time. Throwing Error closes the connection.

#include <functional>
#include <optional>

#include "common/io/task.h"
#include "common/protocol/envelope.h"
#include "engine/api/request_context.h"

namespace twinlog::engine {

struct Handler {
  protocol::Api api;  // With the versions that are served.
  // From the request's frame to the response's, which is empty if there is none to send.
  std::function<Task<Frame>(Bytes frame, const protocol::RequestHeader& header, const Call& call)> serve;
  unsigned audiences = Audience::clients;

  [[nodiscard]] bool is_for(const Caller& caller) const { return (audiences & caller.audiences) != 0; }
  [[nodiscard]] Handler for_audiences(unsigned these) const { return {api, serve, these}; }
};

namespace detail {

template <class Request>
Frame encode_answer(const typename Request::Response& response, const protocol::RequestHeader& header) {
  return protocol::encode_response<Request>(response, header);
}

template <class Request>
Frame encode_answer(const std::optional<typename Request::Response>& response,
                    const protocol::RequestHeader& header) {
  return response ? encode_answer<Request>(*response, header) : Frame{};
}

template <class Request, class Result>
Task<Frame> serve(Result (*handle)(const Request&, const Call&), Bytes frame,
                  const protocol::RequestHeader& header, const Call& call) {
  const auto request = protocol::decode_request<Request>(std::move(frame));
  if constexpr (requires { typename Result::executor_type; }) {
    const auto response = co_await handle(request, call);
    co_return encode_answer<Request>(response, header);
  } else {
    co_return encode_answer<Request>(handle(request, call), header);
  }
}

}  // namespace detail

template <class Request, class Result>
Handler make_handler(Result (*handle)(const Request&, const Call&),
                     protocol::Versions versions = Request::api.versions) {
  protocol::Api api = Request::api;
  api.versions = versions;
  return {api, std::bind_front(&detail::serve<Request, Result>, handle)};
}

}  // namespace twinlog::engine
