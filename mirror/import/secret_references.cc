#include "mirror/import/secret_references.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/config/values.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

constexpr const char* files_provider = "secretfiles";

// Kafka's class for the provider, without its package. Empty if it has none.
std::string kafka_class_of(const std::string& provider, const ConnectKeys& worker) {
  const std::string declared = simple_class_name(value_in(worker, "config.providers." + provider + ".class"));
  // Without the worker's file, the usual names tell.
  const std::string word =
      provider.starts_with("strimzi") ? provider.substr(std::string_view{"strimzi"}.size()) : provider;
  for (const auto& [name, java_class] : ConnectKeys{{"file", "FileConfigProvider"},
                                                    {"env", "EnvVarConfigProvider"},
                                                    {"dir", "DirectoryConfigProvider"},
                                                    {"directory", "DirectoryConfigProvider"}}) {
    if (declared.empty() ? word == name : declared == java_class) return java_class;
  }
  return {};
}

std::string as_file_name(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.' && letter != '_'; },
      '-');
  return text;
}

}  // namespace

std::string SecretReferences::rewrite(std::string_view value, const ConnectKeys& worker) {
  std::string result;
  while (true) {
    const std::size_t start = value.find("${");
    const std::size_t end = value.find('}', start);
    if (end == std::string_view::npos) return result += value;
    const std::string inside{value.substr(start + 2, end - start - 2)};
    const std::size_t colon = inside.find(':');
    result += value.substr(0, start);
    // A shell's ${NAME} and ${NAME:-default} name no provider.
    const bool is_reference = colon != std::string::npos && inside[colon + 1] != '-';
    result += is_reference ? rewrite_one(inside.substr(0, colon), inside.substr(colon + 1), worker)
                           : "${" + inside + '}';
    value.remove_prefix(end + 1);
  }
}

std::string SecretReferences::rewrite_one(const std::string& provider, const std::string& rest,
                                          const ConnectKeys& worker) {
  const auto declare = [&](const std::string& name, const std::string& java_class) {
    providers_.insert(name);
    declarations_["config.providers." + name + ".class"] =
        "org.apache.kafka.common.config.provider." + java_class;
  };
  if (const std::string java_class = kafka_class_of(provider, worker); !java_class.empty()) {
    declare(provider, java_class);
    for (const auto& [key, value] : worker) {
      if (key.starts_with("config.providers." + provider + ".param.")) declarations_[key] = value;
    }
    return fmt::format("${{{}:{}}}", provider, rest);
  }
  const std::size_t colon = rest.find(':');
  std::string secret = colon == std::string::npos || colon == 0 ? provider : rest.substr(0, colon);
  const std::string declared = value_in(worker, "config.providers." + provider + ".class");
  if (provider == secret_provider || declared.find("Kubernetes") != std::string::npos)
    secret.erase(0, secret.find('/') + 1);  // Its namespace.
  secret = as_file_name(properties::lower_case(secret));
  const std::string file = as_file_name(rest.substr(colon + 1));
  files_[secret].insert(file);
  if (provider == secret_path_provider) return fmt::format("{}/{}/{}", directory_, secret, file);
  declare(files_provider, "DirectoryConfigProvider");
  return fmt::format("${{{}:{}/{}:{}}}", files_provider, directory_, secret, file);
}

ConnectKeys SecretReferences::declarations() const {
  ConnectKeys keys = declarations_;
  if (!providers_.empty()) keys["config.providers"] = fmt::to_string(fmt::join(providers_, ", "));
  return keys;
}

}  // namespace twinlog::mirror
