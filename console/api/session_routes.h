#pragma once

#include "console/api/route.h"

namespace twinlog::console {

// Who sent the request, by its token or its cookie. Reads the users' file, so that changes apply at once.
// Throws Rejection if that is unreadable.
std::optional<Caller> identify(const Request& request, const mirror::HttpSettings& http, Logins& logins);

std::vector<Route> session_routes(Logins& logins, const std::string& version);

}  // namespace twinlog::console
