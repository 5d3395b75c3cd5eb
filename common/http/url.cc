#include "common/http/url.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::http {

Url parse_url(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  const std::string scheme = properties::lower_case(text.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https"))
    throw Error(ErrorKind::malformed, "the address must begin with https:// or http://");
  if (std::ranges::any_of(text, [](char letter) { return static_cast<unsigned char>(letter) <= ' '; }))
    throw Error(ErrorKind::malformed, "the address holds a blank or a control character");
  text = text.substr(0, text.find('#')).substr(scheme_end + 3);
  std::string_view host = text.substr(0, text.find_first_of("/?"));
  Url url{.is_https = scheme == "https", .target = std::string{text.substr(host.size())}};
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  host.remove_prefix(host.rfind('@') + 1);
  url.host_header = host;

  const bool has_port = !host.ends_with(']') && host.find(':') != std::string_view::npos;
  const std::optional<Address> address =
      parse_address(has_port ? url.host_header : fmt::format("{}:{}", host, url.is_https ? 443 : 80));
  if (!address || address->host.empty() || address->port == 0)
    throw Error(ErrorKind::malformed, "the address needs a host, and a port from 1 to 65535 if it has one");
  url.address = *address;
  return url;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view unreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.~";
  std::string encoded;
  for (const char letter : text) {
    if (unreserved.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

std::string encode_form(const Fields& fields) {
  std::string form;
  for (const auto& [name, value] : fields)
    form += fmt::format("{}{}={}", form.empty() ? "" : "&", percent_encode(name), percent_encode(value));
  return form;
}

}  // namespace twinlog::http
