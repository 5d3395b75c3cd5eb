#include "common/login/options.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/config/values.h"
#include "common/login/environment.h"

namespace twinlog::login {
namespace {

const char* key_holding(const char* name) {
  return std::string_view{name}.starts_with("sasl.") ? name : jaas_key;
}

std::string overriding_value(const std::string& name) {
  std::string upper = name;
  for (char& letter : upper) letter = letter == '.' ? '_' : static_cast<char>(std::toupper(letter));
  const std::string property = java_property(name);
  return property.empty() ? variable(upper, variable(name)) : property;
}

}  // namespace

LoginOptions::LoginOptions(const SaslSettings& sasl) : values_(sasl.keys) {
  values_.insert(sasl.options.begin(), sasl.options.end());
}

std::string LoginOptions::text(std::initializer_list<const char*> names, const std::string& otherwise) {
  for (const std::string name : names) {
    std::string value = reads_environment_ && name.starts_with("oauth.") ? overriding_value(name) : "";
    if (const auto found = values_.find(name); value.empty() && found != values_.end()) value = found->second;
    read_.insert(name);
    if (!value.empty()) return value;
  }
  return otherwise;
}

bool LoginOptions::flag(const char* name, bool otherwise) {
  const std::optional<bool> value = properties::parse_boolean(text({name}, otherwise ? "true" : "false"));
  if (!value) throw setting_error(key_holding(name), fmt::format("{} must be true or false", name));
  return *value;
}

std::int64_t LoginOptions::number(const char* name, std::int64_t otherwise, std::int64_t highest) {
  const std::optional<std::int64_t> value =
      properties::parse_integer(text({name}, std::to_string(otherwise)));
  if (!value || *value < 0 || *value > highest)
    throw setting_error(key_holding(name),
                        fmt::format("{} must be a whole number from 0 to {}", name, highest));
  return *value;
}

Properties LoginOptions::with_prefix(std::string_view prefix) {
  Properties found;
  for (const auto& [name, value] : values_) {
    if (!name.starts_with(prefix)) continue;
    found[name.substr(prefix.size())] = value;
    read_.insert(name);
  }
  return found;
}

TlsSettings LoginOptions::endpoint_tls() {
  Properties keys;
  for (const std::string name :
       {"truststore.location", "truststore.password", "truststore.type", "truststore.certificates",
        "keystore.location", "keystore.password", "keystore.type", "keystore.key",
        "keystore.certificate.chain", "key.password", "protocol", "enabled.protocols", "cipher.suites",
        "endpoint.identification.algorithm"}) {
    const std::string key = "ssl." + name;
    const std::string option = "oauth." + key;
    const std::string value = text({key.c_str(), option.c_str()});
    if (!value.empty() || values_.contains(key) || values_.contains(option)) keys[key] = value;
  }
  std::vector<Problem> problems;
  TlsSettings tls = security::read_tls_settings(keys, security::Side::client, problems);
  if (!problems.empty())
    throw setting_error(jaas_key, problems.front().key + ": " + problems.front().message);
  return tls;
}

bool LoginOptions::has_prefix(std::string_view prefix) const {
  return std::ranges::any_of(values_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

std::vector<Problem> LoginOptions::unread() const {
  constexpr std::array about_tokens{"sasl.oauthbearer.assertion.", "sasl.oauthbearer.client.",
                                    "sasl.oauthbearer.token.", "sasl.oauthbearer.cloud"};
  std::vector<Problem> warnings;
  for (const auto& entry : values_) {
    const std::string& name = entry.first;
    if (read_.contains(name) || entry.second.empty() || name == "bootstrap.servers") continue;
    const auto meant = std::ranges::find(read_, properties::lower_case(name), [](const std::string& known) {
      return properties::lower_case(known);
    });
    if (meant != read_.end()) {
      warnings.push_back({jaas_key, fmt::format("there is no option {:.100}; did you mean {}?", name, *meant),
                          Severity::warning});
    } else if (!name.starts_with("sasl.")) {
      warnings.push_back({jaas_key,
                          fmt::format("the option {:.100} has no effect on this login; remove it", name),
                          Severity::warning});
    } else if (name == "sasl.oauthbearer.scope" || std::ranges::any_of(about_tokens, [&](const char* prefix) {
                 return name.starts_with(prefix);
               })) {
      warnings.push_back({name, "has no effect on this login; remove the line", Severity::warning});
    }
  }
  return warnings;
}

}  // namespace twinlog::login
