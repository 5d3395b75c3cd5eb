#pragma once

#include <source_location>

namespace twinlog {

[[noreturn]] void throw_broken_precondition(std::source_location place);

// Checks a precondition, in every build. It throws std::logic_error, which no handler for Error catches.
inline void require(bool holds, std::source_location place = std::source_location::current()) {
  if (!holds) [[unlikely]]
    throw_broken_precondition(place);
}

}  // namespace twinlog
