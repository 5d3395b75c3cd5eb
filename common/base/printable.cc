#include "common/base/printable.h"

#include <fmt/core.h>

namespace twinlog {

std::string printable(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string{character};
  }
  return result;
}

}  // namespace twinlog
