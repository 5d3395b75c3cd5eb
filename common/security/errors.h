#pragma once

#include <string>

#include "common/base/error.h"

namespace twinlog::security {

// What a key names cannot be used: a store that is missing, or a wrong password.
class SettingError : public Error {
 public:
  SettingError(const char* key, std::string_view message) : Error("{}", message), key_(key) {}
  [[nodiscard]] const char* key() const { return key_; }

 private:
  const char* key_;
};

// A login did not succeed. A server may send the text to its client.
class LoginError : public Error {
 public:
  using Error::Error;
};

}  // namespace twinlog::security
