#pragma once

// An API is served by a function in a namespace of its name:
//
//   HeartbeatResponse handle(const HeartbeatRequest& request, const RequestContext& context) { ... }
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
  protocol::Api api;
  // From the request's frame to the response's, which is empty if there is none to send.
  std::function<Task<Frame>(Bytes frame, const protocol::RequestHeader& header,
                            const RequestContext& context)>
      serve;
  unsigned roles = ListenerRole::clients;
};

namespace detail {

template <class Request>
Frame encode_result(std::optional<typename Request::Response> response, const protocol::RequestHeader& header,
                    const RequestContext& context) {
  if constexpr (requires { response->throttle_time_ms; }) {
    const Duration time = context.throttle();
    if (response) response->throttle_time_ms = static_cast<std::int32_t>(time.count());
  }
  return response ? protocol::encode_response<Request>(*response, header) : Frame{};
}

template <class Request, class Result>
Task<Frame> serve(Result (*handle)(const Request&, const RequestContext&), Bytes frame,
                  const protocol::RequestHeader& header, const RequestContext& context) {
  const auto request = protocol::decode_request<Request>(std::move(frame));
  if constexpr (requires { typename Result::promise_type; }) {
    auto response = co_await handle(request, context);
    co_return encode_result<Request>(std::move(response), header, context);
  } else {
    co_return encode_result<Request>(handle(request, context), header, context);
  }
}

}  // namespace detail

template <class Request, class Result>
Handler make_handler(Result (*handle)(const Request&, const RequestContext&),
                     unsigned roles = ListenerRole::clients) {
  return {Request::api, std::bind_front(&detail::serve<Request, Result>, handle), roles};
}

}  // namespace twinlog::engine
