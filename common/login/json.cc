#include "common/login/json.h"

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/config/values.h"

namespace twinlog::login {

Claims read_claims(const std::string& json) {
  try {
    const Json object = Json::parse(properties::trim(json));
    return {object.members().begin(), object.members().end()};
  } catch (const Error&) {
    return {};
  }
}

Properties read_members(const std::string& json) {
  Properties members;
  for (const auto& [name, value] : read_claims(json)) {
    if (!value.is_null()) members[name] = value.value_or(value.dump());
  }
  return members;
}

}  // namespace twinlog::login
