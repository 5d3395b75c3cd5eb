#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace twinlog {

namespace protocol {
enum class ErrorCode : std::int16_t;
}

enum class ErrorKind : std::uint8_t {
  other,
  malformed,      // Bytes that break their format or exceed a stated limit.
  syntax,         // A file that cannot be parsed; see line(). It is also `malformed`.
  setting,        // What a config names cannot be used, such as a key store; see key().
  connection,     // A connection could not be made, or has ended.
  not_connected,  // The peer was never reached. It is also `connection`.
  tls,            // One side rejects the other's certificate or protocol. It is also `connection`.
  login,          // A SASL login failed. A server may send the text to its client.
  unreachable,    // A site or a broker cannot be reached. The log has already said so, once.
  kafka,          // A broker responded with an error; see code().
  retriable,      // Any other failure that a retry is likely to cure.
  state_lost,     // A flow's state topic was deleted or truncated after it was loaded.
  disk,           // A file operation failed.
  damaged,        // The records asked for are in a damaged part of a log.
};

// A failure that abandons the operation under way. It is a value: keep it in a std::optional to throw it
// later. The text is one line for an operator, and never holds a secret. Kafka's error codes are returned
// instead where the caller expects them.
class Error : public std::runtime_error {
 public:
  struct Details {
    ErrorKind kind = ErrorKind::other;
    protocol::ErrorCode code{};
    int line = 0;
    const char* key = "";
  };

  Error(Details details, const std::string& text) : std::runtime_error(text), details_(details) {}
  template <class... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), details_{kind} {}
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}

  [[nodiscard]] bool is(ErrorKind kind) const {
    using enum ErrorKind;
    const ErrorKind own = details_.kind;
    return kind == own || (kind == malformed && own == syntax) ||
           (kind == connection && (own == not_connected || own == tls));
  }
  [[nodiscard]] protocol::ErrorCode code() const { return details_.code; }
  [[nodiscard]] int line() const { return details_.line; }
  [[nodiscard]] const char* key() const { return details_.key; }

 private:
  Details details_;
};

inline void throw_if_failed(const std::optional<Error>& failure) {
  if (failure) throw Error{*failure};
}

}  // namespace twinlog
