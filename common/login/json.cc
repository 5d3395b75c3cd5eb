#include "common/login/json.h"

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/config/values.h"

namespace twinlog::login {
namespace {

Properties members_of(const std::string& json, bool keeps_quotes) {
  Properties members;
  try {
    const Json object = Json::parse(properties::trim(json));
    for (const auto& [name, value] : object.members()) {
      if (keeps_quotes || !value.is_null())
        members[name] = keeps_quotes ? value.dump() : value.value_or(value.dump());
    }
  } catch (const Error&) {
    return {};
  }
  return members;
}

}  // namespace

Properties read_members(const std::string& json) { return members_of(json, false); }
Properties read_json_members(const std::string& json) { return members_of(json, true); }

std::string write_object(const Properties& json_members) {
  std::string text;
  for (const auto& [name, value] : json_members)
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",", Json{name}.dump(), value);
  return '{' + text + '}';
}

}  // namespace twinlog::login
