#include <fmt/core.h>

#include "common/config/values.h"
#include "mirror/config/keys.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

std::string_view describe(Scope scope) {
  switch (scope) {
    case Scope::file: return "file";
    case Scope::flow: return "flow";
    case Scope::flow_only: return "flow only";
    case Scope::worker: return "worker";
    case Scope::site: return "site";
    case Scope::connection: return "connection";
    case Scope::client: return "client";
    case Scope::consumer: return "consumer";
    case Scope::producer: return "producer";
  }
  return {};
}

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string describe(const Type& type) {
  std::vector<std::string> choices = properties::parse_list(type.choices);
  for (std::string& choice : choices) choice = code(simple_class_name(choice));
  switch (type.kind) {
    case Type::Kind::boolean: return "boolean";
    case Type::Kind::integer: return "number";
    case Type::Kind::list:
    case Type::Kind::addresses: return "list";
    case Type::Kind::patterns: return "regexes";
    case Type::Kind::choice:
    case Type::Kind::java_class: return join(choices);
    case Type::Kind::text:
    case Type::Kind::name:
    case Type::Kind::secret: break;
  }
  return "text";
}

std::string describe(const KeyGroup& group) {
  std::string text = fmt::format(
      "\n### {}\n\n| Key | Level | Value | Default | Meaning |\n|---|---|---|---|---|\n", group.title);
  std::vector<std::string> unneeded;
  for (const Key& key : group.keys) {
    if (key.effect == Effect::unneeded) {
      unneeded.push_back(code(key.name));
      continue;
    }
    text +=
        fmt::format("| `{}` | {} | {} | {} | {}{} |\n", key.name, describe(key.scope), describe(key.type),
                    code(key.fallback), key.effect == Effect::missing ? "Gets a warning. " : "", key.meaning);
  }
  if (!unneeded.empty()) text += fmt::format("\nAccepted, but not needed: {}.\n", join(unneeded));
  return text;
}

}  // namespace

std::string key_reference() {
  std::string text;
  for (const KeyGroup& group : mirror_key_groups()) text += describe(group);
  for (const KeyGroup& group : client_key_groups()) text += describe(group);
  return text;
}

}  // namespace twinlog::mirror
