#include <Poco/Exception.h>
#include <Poco/URI.h>

#include "common/login/endpoint.h"
#include "common/login/environment.h"
#include "common/login/token_methods.h"
#include "common/security/crypto.h"

namespace twinlog::login {
namespace {

constexpr const char* endpoint_key = "sasl.oauthbearer.token.endpoint.url";
constexpr std::int64_t longest_wait_s = 600;

using TextSource = std::function<std::string()>;

// One of Strimzi's secrets, which is in the option or in a file. Empty if it is in neither.
TextSource text_or_file(LoginOptions& options, const std::string& name) {
  if (const std::string file = options.text({(name + ".location").c_str()}); !file.empty())
    return [file] { return read_secret_file(file); };
  if (std::string text = options.text({name.c_str()}); !text.empty()) return [text] { return text; };
  return {};
}

struct Grant {
  http::Fields form;
  std::string authorization;
  std::string fresh_field;  // Whose value is read or made for each request.
  TextSource fresh_value;
};

// A setting may have a name as a key, as an option of Kafka's module, and as an option of Strimzi's.
std::string client_id_in(LoginOptions& options) {
  return options.text({"sasl.oauthbearer.client.credentials.client.id", "clientId", "oauth.client.id"});
}

// Empty without a secret.
std::string basic_authorization(LoginOptions& options, bool is_strimzi) {
  std::string secret = options.text(
      {"sasl.oauthbearer.client.credentials.client.secret", "clientSecret", "oauth.client.secret"});
  std::string id = client_id_in(options);
  if (secret.empty() || id.empty()) return {};
  if (options.flag("sasl.oauthbearer.header.urlencode", is_strimzi)) {
    id = http::percent_encode(id);
    secret = http::percent_encode(secret);
  }
  return "Basic " + security::to_base64(id + ':' + secret);
}

Grant read_grant(LoginOptions& options, bool is_strimzi) {
  const TextSource assertion = kafka_assertions(options);
  if (options.text({"sasl.oauthbearer.jwt.retriever.class"}).ends_with(".JwtBearerJwtRetriever")) {
    if (!assertion)
      throw setting_error(
          "sasl.oauthbearer.jwt.retriever.class",
          "this grant needs sasl.oauthbearer.assertion.file, or sasl.oauthbearer.assertion.private.key.file");
    return {{{"grant_type", jwt_bearer_grant}}, "", "assertion", assertion};
  }
  const std::string id = client_id_in(options);
  if (assertion) {
    return {{{"grant_type", "client_credentials"},
             {"client_id", id},
             {"client_assertion_type", jwt_assertion_type}},
            "",
            "client_assertion",
            assertion};
  }
  const std::string basic = basic_authorization(options, is_strimzi);
  if (const TextSource token = text_or_file(options, "oauth.refresh.token"))
    return {{{"grant_type", "refresh_token"}, {"client_id", id}}, basic, "refresh_token", token};
  if (const std::string user = options.text({"oauth.password.grant.username"}); !user.empty()) {
    return {{{"grant_type", "password"},
             {"username", user},
             {"password", options.text({"oauth.password.grant.password"})}},
            basic.empty() ? "Basic " + security::to_base64(http::percent_encode(id) + ':') : basic};
  }
  const std::string type = options.text({"oauth.client.credentials.grant.type"}, "client_credentials");
  if (!basic.empty()) return {{{"grant_type", type}}, basic};
  const TextSource ready = text_or_file(options, "oauth.client.assertion");
  if (!ready)
    throw setting_error(
        jaas_key,
        R"(the login module needs clientId="..." and clientSecret="...", or an assertion or a token)");
  return {{{"grant_type", type},
           {"client_id", id},
           {"client_assertion_type", options.text({"oauth.client.assertion.type"}, jwt_assertion_type)}},
          "",
          "client_assertion",
          ready};
}

Duration timeout_in(LoginOptions& options, const char* in_seconds, const char* in_milliseconds) {
  const std::int64_t seconds = options.number(in_seconds, 10, longest_wait_s);
  const std::int64_t milliseconds = options.number(in_milliseconds, seconds * 1000, longest_wait_s * 1000);
  return Duration{milliseconds == 0 ? longest_wait_s * 1000 : milliseconds};
}

std::shared_ptr<http::Client> open_endpoint(LoginOptions& options, const std::string& url) {
  bool is_https = false;
  try {
    is_https = http::parse_url(url).is_https;
  } catch (const Error& fault) {
    throw setting_error(
        endpoint_key, fmt::format("OAUTHBEARER needs the token endpoint's https:, http: or file: address; {}",
                                  fault.what()));
  }
  const http::Limits limits{
      .connect = timeout_in(options, "oauth.connect.timeout.seconds", "sasl.login.connect.timeout.ms"),
      .response = timeout_in(options, "oauth.read.timeout.seconds", "sasl.login.read.timeout.ms")};
  const TlsSettings tls = options.endpoint_tls();
  try {
    return std::make_shared<http::Client>(is_https ? tls : TlsSettings{}, limits);
  } catch (const Error& error) {
    if (!error.is(ErrorKind::setting)) throw;
    throw setting_error(jaas_key, fmt::format("{}: {}", error.key(), error.what()));
  }
}

TextSource file_at(const std::string& url) {
  try {
    return [path = Poco::URI{url}.getPath()] { return read_secret_file(path); };
  } catch (const Poco::Exception&) {
    throw setting_error(endpoint_key, "write a file's address as file:///path, with %20 for a blank");
  }
}

std::function<Token()> read_fetch(LoginOptions& options, bool is_strimzi) {
  const bool may_be_jwt = options.flag("oauth.access.token.is.jwt", true);
  TextSource ready = text_or_file(options, "oauth.access.token");
  const std::string url = ready ? "" : options.text({endpoint_key, "oauth.token.endpoint.uri"});
  if (url.starts_with("file:")) ready = file_at(url);
  if (ready) return [=] { return make_token(ready(), wall_now() + assumed_life, may_be_jwt); };

  const std::shared_ptr<http::Client> client = open_endpoint(options, url);
  Grant grant = read_grant(options, is_strimzi);
  grant.form.emplace_back("scope", options.text({"sasl.oauthbearer.scope", "scope", "oauth.scope"}));
  grant.form.emplace_back("audience", options.text({"oauth.audience"}));
  const bool asks_for_json = options.flag("oauth.include.accept.header", true);
  return [=] {
    http::Fields form = grant.form;
    if (grant.fresh_value) form.emplace_back(grant.fresh_field, grant.fresh_value());
    http::Request request = form_post(url, form);
    if (asks_for_json) request.headers.emplace_back("Accept", "application/json");
    if (!grant.authorization.empty()) request.headers.emplace_back("Authorization", grant.authorization);
    const std::string body = call_endpoint(*client, request, "the token endpoint",
                                           "check the client, its credentials and the scope");
    return parse_token_response(body, wall_now(), may_be_jwt);
  };
}

}  // namespace

TokenMethod oauth_tokens(LoginOptions& options) {
  const bool is_strimzi =
      options.has_prefix("oauth.") ||
      options.text({"sasl.login.callback.handler.class"}).ends_with(".JaasClientOauthLoginCallbackHandler");
  if (is_strimzi) options.let_environment_override();
  const std::function<Token()> fetch = read_fetch(options, is_strimzi);
  constexpr std::int64_t year_s = 365 * 86'400;
  const std::chrono::seconds longest_life{options.number("oauth.max.token.expiry.seconds", year_s, year_s)};
  const Duration pause{options.number("oauth.http.retry.pause.millis", 0, longest_wait_s * 1000)};
  return {.fetch =
              [=] {
                Token token = fetch();
                if (longest_life.count() > 0)
                  token.expires_at = std::min(token.expires_at, wall_now() + longest_life);
                return token;
              },
          .retries = {options.number("oauth.http.retries", 0, 100), pause, pause}};
}

}  // namespace twinlog::login
