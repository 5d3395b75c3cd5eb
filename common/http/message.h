#pragma once

#include <map>
#include <string>

#include "common/http/url.h"

namespace twinlog::http {

struct Request {
  std::string method = "GET";
  std::string url;
  Fields headers;  // Host, Connection and Content-Length are added.
  std::string body;
};

struct Response {
  int status = 0;
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string body;

  [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

}  // namespace twinlog::http
