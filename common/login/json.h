#pragma once

#include "common/base/json.h"
#include "common/login/names.h"

namespace twinlog::login {

using Claims = std::map<std::string, Json>;

// The members of a JSON object. Both are empty if the text is none.
Claims read_claims(const std::string& json);
// A string stands as its text, and any other value as JSON.
Properties read_members(const std::string& json);

inline std::string write_object(const Claims& members) {
  return Json{Json::Object(members.begin(), members.end())}.dump();
}

}  // namespace twinlog::login
