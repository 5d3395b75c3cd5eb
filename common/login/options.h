#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "common/login/names.h"

namespace twinlog::login {

inline constexpr const char* jaas_key = "sasl.jaas.config";

// A login's sasl.* keys and the options of its module. It remembers which were read, so that the others can
// be named. A value of the wrong type throws ErrorKind::setting.
class LoginOptions {
 public:
  explicit LoginOptions(const SaslSettings& sasl);

  // For Strimzi's client: a Java property, and then a variable such as OAUTH_CLIENT_ID, beats each oauth.*
  // option.
  void let_environment_override() { reads_environment_ = true; }

  // The first of these that has a value. The others do not count as read.
  std::string text(std::initializer_list<const char*> names, const std::string& otherwise = "");
  bool flag(const char* name, bool otherwise);
  std::int64_t number(const char* name, std::int64_t otherwise, std::int64_t highest);
  // All that begin so, without the prefix.
  Properties with_prefix(std::string_view prefix);
  // The module's ssl.* options, or Strimzi's oauth.ssl.*, for a token endpoint.
  TlsSettings endpoint_tls();

  [[nodiscard]] bool has_prefix(std::string_view prefix) const;
  // A warning for each option, and each key about tokens, that nobody has read.
  [[nodiscard]] std::vector<Problem> unread() const;

 private:
  Properties values_;
  std::set<std::string> read_;
  bool reads_environment_ = false;
};

}  // namespace twinlog::login
