#include "mirror/ops/check/required_acls.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <set>
#include <tuple>

#include "common/protocol/names.h"

namespace twinlog::mirror {
namespace {

using protocol::ResourceType;

constexpr std::size_t resources_per_command = 100;
constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

// A group's name is anybody's text, and must stay text in the operator's shell.
std::string shell_word(std::string_view text) {
  if (!text.empty() && text.find_first_not_of(std::string{name_characters} + ":") == std::string_view::npos) {
    return std::string{text};
  }
  std::string word = "'";
  for (const char character : text) word += character == '\'' ? R"('\'')" : std::string{character};
  return word + "'";
}

// As a broker with the default rules names the client.
std::string principal_of(const security::ClientSecurity& security) {
  if (!security.sasl) {
    return security.tls && security.tls->keys.given() ? "User:<the certificate's subject>" : "User:ANONYMOUS";
  }
  const security::SaslSettings& sasl = *security.sasl;
  if (sasl.mechanism == security::Mechanism::oauthbearer) return "User:<the token's subject>";
  if (sasl.mechanism == security::Mechanism::aws_msk_iam)
    return "User:<the IAM role, whose policy stands for ACLs>";
  if (sasl.mechanism != security::Mechanism::gssapi) return "User:" + sasl.username;
  const std::string& principal = sasl.kerberos.principal;
  return principal.empty() ? "User:<the ticket's principal>"
                           : "User:" + principal.substr(0, principal.find_first_of("/@"));
}

std::string option_for(const Resource& resource) {
  if (resource.type == ResourceType::cluster) return " --cluster";
  const bool is_any = resource.is_prefix && resource.name.empty();
  std::string_view kind = resource.type == ResourceType::topic ? "topic" : "group";
  if (resource.type == ResourceType::transactional_id) kind = "transactional-id";
  return fmt::format(" --{} {}", kind, shell_word(is_any ? "*" : resource.name));
}

std::string command_start(const client::SiteSettings& site, Operations granted, bool prefixed) {
  std::string command =
      fmt::format("kafka-acls.sh --bootstrap-server {}", shell_word(to_string(site.bootstrap.at(0))));
  if (site.security.tls || site.security.sasl) command += " --command-config admin.properties";
  command += " --add --allow-principal " + shell_word(principal_of(site.security));
  for (const auto& [operation, name] : protocol::operation_names) {
    if ((granted & operations({operation})) != 0) command += fmt::format(" --operation {}", name);
  }
  return prefixed ? command + " --resource-pattern-type prefixed" : command;
}

}  // namespace

Resource resource_for(ResourceType type, std::string_view pattern) {
  if (pattern.find('|') != std::string_view::npos) return {type, "", true};
  if (pattern.starts_with('^')) pattern.remove_prefix(1);
  if (pattern.ends_with('$')) pattern.remove_suffix(1);
  Resource resource{type};
  while (!pattern.empty()) {
    if (pattern.starts_with("\\.") || pattern.starts_with("\\-")) pattern.remove_prefix(1);
    const bool is_repeated =
        pattern.size() > 1 && std::string_view{"*+?{"}.find(pattern[1]) != std::string_view::npos;
    if (is_repeated || name_characters.find(pattern.front()) == std::string_view::npos) break;
    resource.name += pattern.front();
    pattern.remove_prefix(1);
  }
  resource.is_prefix = !pattern.empty();
  return resource;
}

std::vector<Problem> grants_for(const client::SiteSettings& site, const std::vector<Need>& lacking) {
  std::map<std::tuple<Severity, std::string, Operations, bool>, std::set<Resource>, std::greater<>> alike;
  for (const Need& need : lacking) {
    const bool prefixed = need.resource.is_prefix && !need.resource.name.empty();
    alike[{need.severity, need.purpose, need.operations, prefixed}].insert(need.resource);
  }
  std::vector<Problem> problems;
  for (const auto& [kind, resources] : alike) {
    const auto& [severity, purpose, granted, prefixed] = kind;
    const std::string start = fmt::format("the mirror lacks ACLs on {} to {}; grant them with: {}",
                                          site.alias, purpose, command_start(site, granted, prefixed));
    std::size_t count = 0;
    for (const Resource& resource : resources) {
      if (count++ % resources_per_command == 0) problems.push_back({.message = start, .severity = severity});
      problems.back().message += option_for(resource);
    }
  }
  return problems;
}

}  // namespace twinlog::mirror
