#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/address.h"

namespace twinlog::http {

// Names and values, in order.
using Fields = std::vector<std::pair<std::string, std::string>>;

struct Url {
  bool is_https = false;
  Address address;
  std::string host_header;  // The host, and the port if the text has one.
  std::string target;       // The path and the query, as they are written. May hold secrets.
};

// Reads an http: or https: address. A user name before the host is passed over. Throws ErrorKind::malformed,
// with a text that quotes nothing.
Url parse_url(std::string_view text);

// Leaves only letters, digits and -_.~ as they are (RFC 3986).
std::string percent_encode(std::string_view text);
// A query, or the body of a form.
std::string encode_form(const Fields& fields);

}  // namespace twinlog::http
