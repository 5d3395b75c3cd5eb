// A connection's SASL login, at the start and again before the broker's session ends (KIP-368).

#include <fmt/format.h>

#include "common/client/connection.h"
#include "common/client/errors.h"
#include "common/io/loop.h"
#include "common/login/credentials.h"
#include "common/protocol/messages/sasl_authenticate.h"
#include "common/protocol/messages/sasl_handshake.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

constexpr Duration shortest_session{1'100};  // Brokers refuse two logins within a second.
constexpr Duration longest_session = std::chrono::days{365};

// The next message to send, if the login is not complete.
Task<std::optional<std::string>> step(security::SaslClient& login, const std::string& challenge) {
  std::optional<std::string> message;
  const std::function<void()> work = [&] {
    try {
      message = login.step(challenge);
    } catch (const Error& failure) {
      throw Error(ErrorKind::login, "{}", failure.what());
    }
  };
  co_await io::offload(work);
  co_return message;
}

// Early enough for the requests that are queued at the broker by then.
Instant next_login(Instant start, Duration session) {
  if (session <= Duration{0}) return Instant::max();
  return std::max(start + (std::min(session, longest_session) * 2 / 3), steady_now() + shortest_session);
}

}  // namespace

// Goes ahead of the requests that wait for the login.
template <class Request>
Task<typename Request::Response> Connection::call_during_login(const Request& request) {
  const protocol::RequestHeader header = next_header(Request::api, protocol::never);
  auto exchange = std::make_shared<Exchange>();
  exchange->correlation_id = header.correlation_id;
  exchange->time_limit = request_timeout_;
  transmit(exchange, protocol::encode_request(request, header));
  // A later login is a task of this connection's own, and so must not hold the last reference to it.
  Bytes frame = co_await response_to(std::move(exchange));
  co_return protocol::decode_response<Request>(std::move(frame), header.version);
}

Task<> Connection::log_in() {
  const protocol::SaslHandshakeRequest handshake{.mechanism = std::string{name(*mechanism_)}};
  try {
    if (!version_of(protocol::SaslAuthenticateRequest::api))
      throw Error(ErrorKind::login, "logins need Kafka 1.0 or later");
    // A token or ticket is fetched first, so that the broker is not left waiting in the middle.
    const std::unique_ptr<security::SaslClient> login = credentials_->start_login(address_.host);
    std::string challenge;
    std::optional<std::string> message = co_await step(*login, challenge);

    const auto offer = co_await call_during_login(handshake);
    if (offer.error_code == ErrorCode::unsupported_sasl_mechanism) {
      throw Error(ErrorKind::login, "the listener offers only {}; change sasl.mechanism",
                  fmt::join(offer.mechanisms, ", "));
    }
    if (offer.error_code != ErrorCode::none)
      throw Error(ErrorKind::login, "the listener expects no login; check security.protocol");

    const Instant start = steady_now();
    Duration session{0};
    while (message) {
      const protocol::SaslAuthenticateRequest request{.auth_bytes = Bytes{std::move(*message)}};
      const auto result = co_await call_during_login(request);
      if (result.error_code != ErrorCode::none) {
        throw Error(ErrorKind::login, "{}{}", ApiError{result.error_code, result.error_message}.text(),
                    mechanism_ == security::Mechanism::aws_msk_iam
                        ? "; check the IAM policy, and this machine's clock"
                        : "");
      }
      session = Duration{result.session_lifetime_ms};
      challenge = result.auth_bytes.view();
      message = co_await step(*login, challenge);
    }
    login_due_ = next_login(start, session);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::login)) throw;
    throw Error(ErrorKind::login, "{}: {} login failed: {}", name_, handshake.mechanism, failure.what());
  }
}

Task<> Connection::log_in_again() {
  try {
    co_await log_in();
    for (auto& [exchange, frame] : std::exchange(awaiting_login_, {})) transmit(exchange, std::move(frame));
  } catch (const Error&) {
    // The next connection meets the same cause, if it lasts, and reports it.
    close("its session could not be renewed");
  }
}

}  // namespace twinlog::client
