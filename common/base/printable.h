#pragma once

#include <string>
#include <string_view>

namespace twinlog {

// `text` with its control characters escaped, so that it cannot forge a line or drive a terminal.
std::string printable(std::string_view text);

}  // namespace twinlog
