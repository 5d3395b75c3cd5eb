#include "common/login/json.h"

#include <Poco/JSON/Parser.h>
#include <Poco/JSON/Stringifier.h>

#include <sstream>

#include "common/base/text.h"
#include "common/properties/values.h"

namespace twinlog::login {
namespace {

Properties members_of(const std::string& json, bool keeps_quotes) {
  constexpr std::size_t max_depth = 32;
  Properties members;
  try {
    Poco::JSON::Parser parser;
    parser.setDepth(max_depth);
    const auto object = parser.parse(std::string{properties::trim(json)}).extract<Poco::JSON::Object::Ptr>();
    for (const auto& [name, value] : *object) {
      std::ostringstream text;
      Poco::JSON::Stringifier::condense(value, text);
      if (keeps_quotes || !value.isEmpty())
        members[name] = value.isString() && !keeps_quotes ? value.toString() : text.str();
    }
  } catch (const Poco::Exception&) {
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
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",", json_string(name), value);
  return '{' + text + '}';
}

}  // namespace twinlog::login
