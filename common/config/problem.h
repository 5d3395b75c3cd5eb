#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/base/printable.h"

namespace twinlog {

// A warning lets the program start; an error does not.
enum class Severity : std::uint8_t { warning, error };

// A config whose key or value cannot work, or may not do what was meant.
struct Problem {
  std::string key;      // As the file spells it. Empty if there is none, or if it may be part of a secret.
  std::string message;  // The cause and the cure. Never holds a secret.
  Severity severity = Severity::error;
  int line = 0;  // 0 if no one line is at fault.

  friend bool operator==(const Problem&, const Problem&) = default;
};

// The same, for code that cannot go on. `key` is a literal.
inline Error setting_error(const char* key, const std::string& message) {
  return {{.kind = ErrorKind::setting, .key = key}, message};
}

std::string_view to_string(Severity severity);
// One line: "mm2.properties:7: error: tasks.max: ...".
std::string to_string(const std::string& path, const Problem& problem);

// Whether a stray backslash may have joined a line with a password to this text.
bool may_hold_secret(std::string_view text);

}  // namespace twinlog
