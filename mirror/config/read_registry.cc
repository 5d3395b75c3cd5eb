#include "mirror/config/read_registry.h"

#include <Poco/URI.h>
#include "common/config/values.h"
#include "common/http/url.h"
#include "common/login/read_security.h"
#include "common/security/crypto.h"

namespace twinlog::mirror {
namespace {

std::string percent_decode(std::string_view text) {
  std::string decoded;
  Poco::URI::decode(std::string{text}, decoded);
  return decoded;
}

class RegistryReader {
 public:
  RegistryReader(Document& document, const std::string& alias) : document_(&document), registry_{alias} {}

  RegistrySettings read() {
    read_urls();
    read_basic_login();
    security::Properties properties = read_bearer_login();
    const bool has_login = !properties.empty();
    const std::string prefix = registry_.alias + ".schema.registry.";
    for (const Entry* entry : document_->with_prefix(prefix + "ssl."))
      properties[entry->key.substr(prefix.size())] = document_->value(*entry, type::secret).value_or("");
    if (!properties.empty()) {
      properties["security.protocol"] = has_login ? "SASL_SSL" : "SSL";
      std::vector<Problem> problems;
      registry_.security = login::read_client_security(properties, problems);
      for (const Problem& problem : problems) {
        const Entry* entry = document_->find(prefix + problem.key);
        if (entry == nullptr) entry = find("url");
        document_->report({entry->key, problem.message, problem.severity, entry->line});
      }
    }
    warn_of_unread_keys();
    return std::move(registry_);
  }

 private:
  const Entry* find(const std::string& name) {
    const Entry* entry = document_->find(registry_.alias + ".schema.registry." + name);
    if (entry == nullptr && name != "url") entry = document_->find(registry_.alias + "." + name);
    read_.insert(entry);
    return entry;
  }

  std::string text(const std::string& name) {
    const Entry* entry = find(name);
    return entry == nullptr
               ? ""
               : std::string{properties::trim(document_->value(*entry, type::secret).value_or(""))};
  }

  void read_urls() {
    for (std::string url : properties::parse_list(text("url"))) {
      try {
        static_cast<void>(http::parse_url(url));
        const std::size_t host = url.find("//") + 2;
        if (const std::size_t at = url.rfind('@', url.find('/', host)); at != std::string::npos) {
          user_in_url_ = percent_decode(url.substr(host, at - host));
          url.erase(host, at + 1 - host);
        }
        registry_.urls.push_back(url.substr(0, url.find_last_not_of('/') + 1));
      } catch (const std::exception&) {
        document_->fail(*find("url"), "each item must be an address such as https://registry.example:8081");
      }
    }
  }

  // Refuses a source of credentials that is none of the two.
  void check_source(const std::string& name, std::string_view one, std::string_view other) {
    const std::string source = properties::lower_case(text(name));
    if (!source.empty() && source != properties::lower_case(one) && source != properties::lower_case(other))
      document_->fail(*find(name), fmt::format("Twinlog knows {} and {}; use one of those", one, other));
  }

  void read_basic_login() {
    check_source("basic.auth.credentials.source", "URL", "USER_INFO");
    const std::string user = text("basic.auth.user.info");
    if (!user.empty() && user.find(':') == std::string::npos)
      document_->fail(*find("basic.auth.user.info"),
                      "must be a user and a password, with a colon between them");
    if (!user.empty() || !user_in_url_.empty())
      registry_.headers.emplace_back("Authorization",
                                     "Basic " + security::to_base64(user.empty() ? user_in_url_ : user));
  }

  // Returns the keys with which a Kafka client would fetch the same tokens.
  security::Properties read_bearer_login() {
    check_source("bearer.auth.credentials.source", "STATIC_TOKEN", "OAUTHBEARER");
    if (const std::string token = text("bearer.auth.token"); !token.empty())
      registry_.headers = {{"Authorization", "Bearer " + token}};
    if (const std::string cluster = text("bearer.auth.logical.cluster"); !cluster.empty())
      registry_.headers.emplace_back("target-sr-cluster", cluster);
    if (const std::string pool = text("bearer.auth.identity.pool.id"); !pool.empty())
      registry_.headers.emplace_back("Confluent-Identity-Pool-Id", pool);
    const std::string endpoint = text("bearer.auth.issuer.endpoint.url");
    if (endpoint.empty()) return {};
    security::Properties keys{
        {"sasl.mechanism", "OAUTHBEARER"},
        {"sasl.jaas.config", "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;"},
        {"sasl.login.callback.handler.class",
         "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler"},
        {"sasl.oauthbearer.token.endpoint.url", endpoint},
        {"sasl.oauthbearer.client.credentials.client.id", text("bearer.auth.client.id")},
        {"sasl.oauthbearer.client.credentials.client.secret", text("bearer.auth.client.secret")}};
    if (const std::string scope = text("bearer.auth.scope"); !scope.empty())
      keys["sasl.oauthbearer.scope"] = scope;
    return keys;
  }

  void warn_of_unread_keys() {
    for (const char* prefix :
         {".schema.registry.basic.auth.", ".schema.registry.bearer.auth.", ".basic.auth.", ".bearer.auth."}) {
      for (const Entry* entry : document_->with_prefix(registry_.alias + prefix)) {
        if (!read_.contains(entry))
          document_->warn(*entry, "has no effect on the login to the registry; remove it");
      }
    }
  }

  Document* document_;
  RegistrySettings registry_;
  std::string user_in_url_;
  std::set<const Entry*> read_;
};

}  // namespace

bool has_registry(const Document& document, const std::string& alias) {
  const Entry* entry = document.find(alias + ".schema.registry.url");
  return entry != nullptr && !properties::trim(entry->value).empty();
}

RegistrySettings read_registry(Document& document, const std::string& alias) {
  return RegistryReader{document, alias}.read();
}

}  // namespace twinlog::mirror
