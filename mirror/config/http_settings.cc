#include "mirror/config/http_settings.h"

#include <cstdlib>

#include "common/config/values.h"
#include "common/security/tls.h"
#include "mirror/config/document.h"

namespace twinlog::mirror {
namespace {

// Lets workers that share a file and a host have a port each.
constexpr const char* listen_variable = "TWINLOG_HTTP_LISTEN";

std::string value_of(Document& document, const std::string& name) {
  const Entry* entry = document.find(name);
  const Key& key = known_key(name);
  return entry == nullptr ? std::string{key.fallback} : document.value(*entry, key.type).value_or("");
}

std::optional<security::TlsSettings> read_tls(Document& document) {
  const std::string prefix = "http.";
  security::Properties keys;
  for (const char* name : {"ssl.keystore.location", "ssl.keystore.password", "ssl.key.password"}) {
    if (std::string value = value_of(document, prefix + name); !value.empty()) keys[name] = std::move(value);
  }
  if (keys.empty()) return std::nullopt;
  std::vector<Problem> problems;
  security::TlsSettings tls = read_tls_settings(keys, security::Side::server, problems);
  try {
    if (problems.empty()) security::TlsContext{tls}.generation();
  } catch (const Error& error) {
    if (!error.is(ErrorKind::setting)) throw;
    problems.push_back({error.key(), error.what()});
  }
  for (const auto& [key, message, severity, line] : problems) {
    const Entry* entry = document.find(prefix + key);
    if (entry == nullptr) entry = document.find(prefix + keys.begin()->first);
    document.report({prefix + key, message, Severity::error, entry->line});
  }
  return tls;
}

}  // namespace

HttpSettings read_http_settings(Document& document) {
  const Entry* entry = document.find("http.listen");
  const char* variable =
      std::getenv(listen_variable);  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  const std::string listen =
      entry == nullptr && variable != nullptr ? variable : value_of(document, "http.listen");
  if (listen.empty()) return {};
  HttpSettings http{
      .listen = parse_address(listen),
      .is_default_address = entry == nullptr && variable == nullptr,
      .users_file = value_of(document, "http.users"),
      .hosts = properties::parse_list(properties::lower_case(value_of(document, "http.hosts"))),
      .tls = read_tls(document),
      .sums_metrics_by_topic =
          properties::parse_boolean(value_of(document, "http.metrics.by.topic")).value_or(false)};
  if (!http.listen) {
    document.report({entry == nullptr ? listen_variable : entry->key,
                     "give a host and a port, such as 127.0.0.1:8083, or leave it empty", Severity::error,
                     entry == nullptr ? 0 : entry->line});
  }
  try {
    if (!http.users_file.empty()) properties::read_file(http.users_file);
  } catch (const Error& failure) {
    document.fail(*document.find("http.users"), fmt::format("{}; `twinlog passwd` makes it", failure.what()));
  }
  return http;
}

}  // namespace twinlog::mirror
