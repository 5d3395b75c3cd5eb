#include "common/base/require.h"

#include <fmt/format.h>

#include <stdexcept>

namespace twinlog {

void throw_broken_precondition(std::source_location place) {
  throw std::logic_error(
      fmt::format("a precondition of {} does not hold; this is a bug in Twinlog", place.function_name()));
}

}  // namespace twinlog
