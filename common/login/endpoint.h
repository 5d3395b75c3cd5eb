#pragma once

#include "common/http/client.h"
#include "common/login/names.h"

namespace twinlog::login {

// A metadata service is on this machine's own link, or else absent.
inline constexpr http::Limits metadata_limits{.connect = Duration{1'000}};

http::Request form_post(std::string url, const http::Fields& form);

// Blocks for the body of a successful response. Throws ErrorKind::login, which names `what` and its host, and
// gives `cure` if it refuses.
std::string call_endpoint(http::Client& client, const http::Request& request, std::string_view what,
                          std::string_view cure);

// The text of the first such element. Enough for STS, whose values need no escapes.
std::string xml_element(std::string_view xml, std::string_view name);
// A path after an address that may end in a slash.
std::string joined_url(std::string base, std::string_view path);

}  // namespace twinlog::login
