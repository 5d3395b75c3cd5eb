#pragma once

#include <map>
#include <string>
#include <vector>

#include <functional>
#include <iosfwd>
#include "common/base/error.h"

namespace twinlog::console {

enum class Status : std::uint16_t {
  ok = 200,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  conflict = 409,
  too_large = 413,
  unsupported_type = 415,
  too_many_requests = 429,
  bad_gateway = 502,
  unavailable = 503,
  gateway_timeout = 504,
};

using Fields = std::map<std::string, std::string>;

inline std::string field(const Fields& fields, const std::string& name, const std::string& fallback = {}) {
  const auto found = fields.find(name);
  return found == fields.end() ? fallback : found->second;
}

struct Request {
  std::string method;
  std::string path;
  Fields headers;  // By their names in lower case.
  Fields cookies;
  Fields parameters;  // Of a GET's query, or the members of a POST's JSON object.
  std::string peer;
};

struct Response {
  std::string body;
  std::string content_type = "application/json";
  Status status = Status::ok;
  Fields headers;
  std::function<void(std::ostream&)> write_body;  // In place of `body`, for one that may be large.
};

// Ends a request with this status.
class Rejection : public Error {
 public:
  Rejection(Status status, std::string_view reason, Fields headers = {})
      : Error("{}", reason), status_(status), headers_(std::move(headers)) {}

  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] const Fields& headers() const { return headers_; }

 private:
  Status status_;
  Fields headers_;
};

}  // namespace twinlog::console
