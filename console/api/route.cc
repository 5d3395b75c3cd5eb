#include "console/api/route.h"

#include <algorithm>

#include <cctype>
#include "common/base/log.h"
#include "common/config/values.h"

namespace twinlog::console {

bool Call::flag(const std::string& name) const {
  return properties::parse_boolean(text(name)).value_or(false);
}

std::optional<std::int64_t> Call::number(const std::string& name, std::int64_t least,
                                         std::int64_t most) const {
  const std::optional<std::int64_t> value = properties::parse_integer(text(name));
  if (value && (*value < least || *value > most)) throw Error("{} must be from {} to {}", name, least, most);
  return value;
}

void Call::note(std::string_view action) const {
  log::info("console: {} at {} asked to {}", caller ? caller->name : "nobody", request.peer, action);
}

void check_parameters(const Route& route, const Fields& given) {
  for (const auto& [name, value] : given) {
    const auto known = std::ranges::find(route.parameters, name, &Parameter::name);
    if (known == route.parameters.end())
      throw Error("{} takes no {}; see /api/openapi.json", route.path, name);
    if (known->type == Parameter::Type::integer && !properties::parse_integer(value))
      throw Error("{} must be a whole number", name);
    if (known->type == Parameter::Type::boolean && !properties::parse_boolean(value))
      throw Error("{} must be true or false", name);
  }
  for (const Parameter& parameter : route.parameters) {
    if (parameter.required && !given.contains(parameter.name))
      throw Error("{} is missing: {}", parameter.name, parameter.help);
  }
}

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"/._-,"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string{letter};
  return quoted + "'";
}

}  // namespace twinlog::console
