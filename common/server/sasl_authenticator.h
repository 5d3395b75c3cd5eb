#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/base/clock.h"
#include "common/protocol/messages/sasl_authenticate.h"
#include "common/protocol/messages/sasl_handshake.h"

namespace twinlog::server {

struct SaslStep {
  std::string reply;
  std::optional<std::string> user;  // Set once the client has proved who it is.
  Duration lifetime{0};             // Of its credential, if that expires.
};

// Takes each of a client's messages in turn. Throws Error, with a text fit for the client, to refuse it.
// ErrorKind::retriable closes the connection without a response.
using SaslExchange = std::function<SaslStep(std::string_view message)>;
// How to begin an exchange, by the name of its mechanism.
using SaslMechanisms = std::map<std::string, std::function<SaslExchange()>>;

// Where one connection stands in SASL, and so which requests it may send. Does no I/O and reads no clock.
class SaslAuthenticator {
 public:
  // With no mechanisms, the listener has no SASL. Success sets `principal`.
  // A `session_time` above zero makes the client log in again that often. The references must outlive this.
  SaslAuthenticator(const SaslMechanisms& mechanisms, std::string& principal, Duration session_time);

  [[nodiscard]] bool admits(std::int16_t api_key, Instant now) const;
  [[nodiscard]] bool established() const { return stage_ == Stage::established; }
  // After a handshake of version 0, messages come as frames of their own, with no header.
  [[nodiscard]] bool expects_bare_message() const { return stage_ == Stage::exchanging && bare_; }
  // If set, the connection is to be closed once the response has been sent.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

  protocol::SaslHandshakeResponse begin(const std::string& mechanism, protocol::Version handshake_version);
  protocol::SaslAuthenticateResponse step(std::string_view message, Instant now);

 private:
  enum class Stage : std::uint8_t { greeting, exchanging, established, failed };

  void fail(std::string reason);

  const SaslMechanisms* mechanisms_;
  std::string* principal_;
  Duration session_time_;
  Stage stage_;
  bool bare_ = false;
  bool renewing_ = false;
  SaslExchange exchange_;
  Instant expiry_ = Instant::max();
  std::optional<std::string> failure_;
};

}  // namespace twinlog::server
