#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace twinlog::mirror {

// A warning lets the mirror start; an error does not.
enum class Severity : std::uint8_t { warning, error };

struct Problem {
  Severity severity = Severity::error;
  int line = 0;         // 0 if no one line is at fault.
  std::string key;      // As the file spells it. Empty if there is none, or if it may be part of a secret.
  std::string message;  // The cause and the cure. Never holds a secret.

  friend bool operator==(const Problem&, const Problem&) = default;
};

std::string_view to_string(Severity severity);
// One line: "mm2.properties:7: error: tasks.max: ...".
std::string to_string(const std::string& path, const Problem& problem);

// `text` with its control characters escaped, so that it cannot forge a line or drive a terminal.
std::string printable(std::string_view text);
// Whether a stray backslash may have joined a line with a password to this text.
bool may_hold_secret(std::string_view text);

}  // namespace twinlog::mirror
