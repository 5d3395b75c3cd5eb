#pragma once

// Which requests are let in. Does no I/O.

#include "console/access/logins.h"
#include "console/http/message.h"

namespace twinlog::console {

// The kind of access that a route needs.
enum class Access : std::uint8_t { health, metrics, page, login, status, contents, action };

struct Guard {
  bool is_loopback = false;
  bool has_users = false;
  std::vector<std::string> hosts;  // In lower case. Addresses and localhost need not be among them.

  // Throws Rejection.
  void admit(const Request& request, Access need, const std::optional<Caller>& caller) const;
};

}  // namespace twinlog::console
