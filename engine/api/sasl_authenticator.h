#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/base/clock.h"
#include "engine/api/request_context.h"
#include "engine/metadata/api_error.h"

namespace twinlog::engine {

struct SaslStep {
  std::string reply;
  std::optional<std::string> user;  // Set once the client has proved who it is.
};

// Takes each of a client's messages in turn. Throws Error, with a text fit for the client, to refuse it.
using SaslExchange = std::function<SaslStep(std::string_view message)>;
// How to begin an exchange, by the name of its mechanism.
using SaslMechanisms = std::map<std::string, std::function<SaslExchange()>>;

// Where one connection stands in SASL, and so which requests it may send. Does no I/O and reads no clock.
class SaslAuthenticator {
 public:
  struct Result {
    ApiError outcome;
    std::string reply;
    Duration session_time{0};
  };

  // With no mechanisms, the listener has no SASL. Success sets the caller's principal.
  // A `session_time` above zero makes the client log in again that often. The references must outlive this.
  SaslAuthenticator(const SaslMechanisms& mechanisms, Caller& caller, Duration session_time);

  [[nodiscard]] bool admits(std::int16_t api_key, Instant now) const;
  [[nodiscard]] bool established() const { return stage_ == Stage::established; }
  // After a handshake of version 0, messages come as frames of their own, with no header.
  [[nodiscard]] bool expects_bare_message() const { return stage_ == Stage::exchanging && bare_; }
  // If set, the connection is to be closed once the response has been sent.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] const SaslMechanisms& mechanisms() const { return *mechanisms_; }

  ErrorCode begin(const std::string& mechanism, protocol::Version handshake_version);
  Result step(std::string_view message, Instant now);

 private:
  enum class Stage : std::uint8_t { greeting, exchanging, established, failed };

  void fail(std::string reason);

  const SaslMechanisms* mechanisms_;
  Caller* caller_;
  Duration session_time_;
  Stage stage_;
  bool bare_ = false;
  bool renewing_ = false;
  SaslExchange exchange_;
  Instant expiry_ = Instant::max();
  std::optional<std::string> failure_;
};

}  // namespace twinlog::engine
