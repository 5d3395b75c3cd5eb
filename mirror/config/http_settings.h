#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/security/settings.h"

namespace twinlog::mirror {

// The http.* keys, which a mirror's file and a broker's share.
struct HttpSettings {
  std::optional<Address> listen;
  bool is_default_address = false;
  std::string users_file;
  std::vector<std::string> hosts;  // In lower case.
  std::optional<security::TlsSettings> tls;
  bool sums_metrics_by_topic = false;

  friend bool operator==(const HttpSettings&, const HttpSettings&) = default;
};

class Document;
// Opens the files that the keys name, and reports every fault to the document.
HttpSettings read_http_settings(Document& document);

}  // namespace twinlog::mirror
