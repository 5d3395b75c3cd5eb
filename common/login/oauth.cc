#include "common/login/oauth.h"

#include <Poco/Base64Decoder.h>
#include <Poco/Base64Encoder.h>
#include <Poco/JSON/Parser.h>
#include <Poco/URI.h>

#include <algorithm>
#include <sstream>

#include <cstring>
#include "common/base/log.h"
#include "common/properties/properties.h"
#include "common/properties/values.h"
#include "common/security/crypto.h"
#include "common/security/keys.h"

namespace twinlog::login {
namespace {

using security::value_of;

using Json = Poco::JSON::Object::Ptr;

constexpr std::size_t max_json_depth = 32;
constexpr double max_seconds = 1e10;
constexpr Duration assumed_life{300'000};  // Of a token that states none.
constexpr Duration retry_pause{1'000};

// Empty unless the text is a JSON object.
Json parse_object(auto&& text) {
  try {
    Poco::JSON::Parser parser;
    parser.setDepth(max_json_depth);
    return parser.parse(text).template extract<Json>();
  } catch (const Poco::Exception&) {
    return Poco::makeShared<Poco::JSON::Object>();
  }
}

Duration seconds_in(const Json& object, const std::string& member) {
  return Duration{
      static_cast<std::int64_t>(std::clamp(object->optValue(member, 0.0), 0.0, max_seconds) * 1000)};
}

Token make_token(std::string value, Timestamp fallback_expiry) {
  if (value.empty() || std::ranges::any_of(value, [](char letter) { return letter <= ' '; })) {
    throw LoginError("it gave no usable access_token");
  }
  const std::size_t claims_at = value.find('.') + 1;
  std::istringstream encoded{value.substr(claims_at, value.rfind('.') - claims_at)};
  Poco::Base64Decoder claims{encoded, Poco::BASE64_URL_ENCODING | Poco::BASE64_NO_PADDING};
  const Duration expiry = seconds_in(parse_object(claims), "exp");
  return {.value = std::move(value), .expires_at = expiry.count() > 0 ? Timestamp{expiry} : fallback_expiry};
}

OAuthSettings read_oauth(Properties keys, const Properties& options) {
  keys.insert(options.begin(), options.end());
  // Each has a name as a key, as an option of Kafka's module, and as an option of Strimzi's.
  OAuthSettings oauth{
      .endpoint = value_of(keys, {"sasl.oauthbearer.token.endpoint.url", "oauth.token.endpoint.uri"}),
      .client_id =
          value_of(keys, {"sasl.oauthbearer.client.credentials.client.id", "clientId", "oauth.client.id"}),
      .client_secret = value_of(
          keys, {"sasl.oauthbearer.client.credentials.client.secret", "clientSecret", "oauth.client.secret"}),
      .scope = value_of(keys, {"sasl.oauthbearer.scope", "scope", "oauth.scope"}),
      .encodes_credentials =
          properties::parse_boolean(value_of(keys, {"sasl.oauthbearer.header.urlencode"})) == true};

  Properties tls_keys;
  for (const auto& [option, value] : options) {
    if (option.starts_with("extension_")) oauth.extensions[option.substr(std::strlen("extension_"))] = value;
    tls_keys[option.starts_with("oauth.") ? option.substr(std::strlen("oauth.")) : option] = value;
  }
  std::vector<Problem> tls_problems;
  oauth.tls = security::read_tls_settings(tls_keys, security::Side::client, tls_problems);
  for (const Problem& problem : tls_problems)
    throw SettingError("sasl.jaas.config", problem.key + ": " + problem.message);

  if (oauth.endpoint.starts_with("file:")) return oauth;
  if (!oauth.endpoint.starts_with("https://") && !oauth.endpoint.starts_with("http://")) {
    throw SettingError("sasl.oauthbearer.token.endpoint.url",
                       "OAUTHBEARER needs the token endpoint's https:, http: or file: address");
  }
  if (oauth.client_id.empty() || oauth.client_secret.empty()) {
    throw SettingError("sasl.jaas.config", R"(the login module needs clientId="..." and clientSecret="...")");
  }
  return oauth;
}

std::string request_token(const OAuthSettings& settings, http::Client& client) {
  const auto credential = [&](const std::string& text) {
    return settings.encodes_credentials ? http::percent_encode(text) : text;
  };
  http::Fields form{{"grant_type", "client_credentials"}};
  if (!settings.scope.empty()) form.emplace_back("scope", settings.scope);
  const std::string basic =
      security::to_base64(credential(settings.client_id) + ':' + credential(settings.client_secret));
  const http::Response response =
      client.send_and_wait({.method = "POST",
                            .url = settings.endpoint,
                            .headers = {{"Authorization", "Basic " + basic},
                                        {"Content-Type", "application/x-www-form-urlencoded"},
                                        {"Accept", "application/json"}},
                            .body = http::encode_form(form)});
  if (!response.is_success()) {
    // Only the standard code is shown, because a description may quote the request.
    throw LoginError("it answers HTTP {} {:.40}; check clientId, clientSecret and scope", response.status,
                     parse_object(response.body)->optValue<std::string>("error", ""));
  }
  return response.body;
}

class OAuthClient final : public SaslClient {
 public:
  explicit OAuthClient(TokenSource& tokens) : tokens_(&tokens) {}

  std::optional<std::string> step(std::string_view challenge) override {
    if (std::exchange(sent_, true)) {
      if (!challenge.empty()) throw LoginError("the broker refuses the token: {:.200}", challenge);
      return std::nullopt;
    }
    std::string message = fmt::format("n,,\1auth=Bearer {}\1", tokens_->token().value);
    for (const auto& [name, value] : tokens_->settings().extensions)
      message += fmt::format("{}={}\1", name, value);
    return message + '\1';
  }

 private:
  TokenSource* tokens_;
  bool sent_ = false;
};

}  // namespace

Token parse_token_answer(const std::string& json, Timestamp now) {
  const Json answer = parse_object(json);
  const Duration life = seconds_in(answer, "expires_in");
  return make_token(answer->optValue<std::string>("access_token", ""),
                    now + (life.count() > 0 ? life : assumed_life));
}

TokenSource::TokenSource(const SaslSettings& sasl) : settings_(read_oauth(sasl.keys, sasl.options)) {
  try {
    http_ = std::make_unique<http::Client>(settings_.endpoint.starts_with("https:") ? settings_.tls
                                                                                    : TlsSettings{});
  } catch (const SettingError& error) {
    throw SettingError("sasl.jaas.config", fmt::format("{}: {}", error.key(), error.what()));
  }
}

Token TokenSource::fetch() const {
  std::string place = "the token endpoint";
  try {
    const Poco::URI address{settings_.endpoint};
    if (address.getScheme() == "file") {
      return make_token(std::string{properties::trim(properties::read_file(address.getPath()))},
                        wall_now() + assumed_life);
    }
    place += fmt::format(" {}:{}", address.getHost(), address.getPort());
    return parse_token_answer(request_token(settings_, *http_), wall_now());
  } catch (const Poco::Exception& error) {
    throw LoginError("no token from {}: {}", place, error.displayText());
  } catch (const Error& error) {
    throw LoginError("no token from {}: {}", place, error.what());
  }
}

void TokenSource::renew() {
  try {
    token_ = fetch();
    failure_ = "the newest token has already expired; check the clocks";
    renew_at_ = wall_now() + std::max(retry_pause, (token_.expires_at - wall_now()) / 2);
  } catch (const LoginError& error) {
    const bool is_news = std::exchange(failure_, error.what()) != error.what();
    if (is_news && wall_now() < token_.expires_at)
      log::warning("{}; the last token serves until it expires", failure_);
    renew_at_ = wall_now() + retry_pause;
  }
}

Token TokenSource::token() {
  const std::scoped_lock lock{mutex_};
  if (wall_now() >= renew_at_) renew();
  if (wall_now() >= token_.expires_at) throw LoginError("{}", failure_);
  return token_;
}

std::unique_ptr<SaslClient> make_oauth_client(TokenSource& tokens) {
  return std::make_unique<OAuthClient>(tokens);
}

}  // namespace twinlog::login
