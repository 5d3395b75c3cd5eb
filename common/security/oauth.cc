#include "common/security/oauth.h"

#include <Poco/Base64Decoder.h>
#include <Poco/Base64Encoder.h>
#include <Poco/JSON/Parser.h>
#include <Poco/Net/HTTPRequest.h>
#include <Poco/Net/HTTPResponse.h>
#include <Poco/Net/HTTPSClientSession.h>
#include <Poco/URI.h>

#include <algorithm>
#include <sstream>

#include "common/base/log.h"
#include "common/properties/properties.h"
#include "common/properties/values.h"
#include "common/security/crypto.h"
#include "common/security/tls.h"

namespace twinlog::security {
namespace {

using Json = Poco::JSON::Object::Ptr;

constexpr std::size_t max_answer_size = 1 << 20;
constexpr std::size_t max_json_depth = 32;
constexpr double max_seconds = 1e10;
constexpr Duration assumed_life{300'000};  // Of a token that states none.
constexpr Duration endpoint_timeout{10'000};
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

std::string form_encode(const std::string& text) {
  std::string encoded;
  Poco::URI::encode(text, "!#$&'()*+,/:;=?@[]", encoded);
  return encoded;
}

std::unique_ptr<Poco::Net::HTTPClientSession> open_session(const Poco::URI& address, TlsContext* tls,
                                                           bool checks_name) {
  using Poco::Net::Context;
  if (tls == nullptr)
    return std::make_unique<Poco::Net::HTTPClientSession>(address.getHost(), address.getPort());
  Context::Ptr context =
      Poco::makeAuto<Context>(Context::TLS_CLIENT_USE, "", Context::VERIFY_STRICT, 9, false, "DEFAULT");
  context->enableExtendedCertificateVerification(checks_name);
  tls->configure(context->sslContext());
  return std::make_unique<Poco::Net::HTTPSClientSession>(address.getHost(), address.getPort(), context);
}

std::string request_token(const OAuthSettings& settings, const Poco::URI& address, TlsContext* tls) {
  const auto credential = [&](const std::string& text) {
    return settings.encodes_credentials ? form_encode(text) : text;
  };
  std::string body = "grant_type=client_credentials";
  if (!settings.scope.empty()) body += "&scope=" + form_encode(settings.scope);
  const std::string path = address.getPathAndQuery();
  Poco::Net::HTTPRequest request{"POST", path.empty() ? "/" : path, Poco::Net::HTTPMessage::HTTP_1_1};
  request.setCredentials(
      "Basic", to_base64(credential(settings.client_id) + ':' + credential(settings.client_secret)));
  request.setContentType("application/x-www-form-urlencoded");
  request.setContentLength(std::ssize(body));
  request.set("Accept", "application/json");

  const auto session = open_session(address, tls, settings.tls.checks_host_name);
  session->setTimeout(Poco::Timespan{std::chrono::microseconds{endpoint_timeout}.count()});
  session->sendRequest(request) << body;
  Poco::Net::HTTPResponse response;
  std::string answer(max_answer_size, '\0');
  answer.resize(static_cast<std::size_t>(
      session->receiveResponse(response).read(answer.data(), std::ssize(answer)).gcount()));
  if (response.getStatus() != Poco::Net::HTTPResponse::HTTP_OK) {
    // Only the standard code is shown, because a description may quote the request.
    throw LoginError("it answers HTTP {} {:.40}; check clientId, clientSecret and scope",
                     static_cast<int>(response.getStatus()),
                     parse_object(answer)->optValue<std::string>("error", ""));
  }
  return answer;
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

TokenSource::TokenSource(OAuthSettings settings) : settings_(std::move(settings)) {
  try {
    if (settings_.endpoint.starts_with("https:")) tls_ = std::make_unique<TlsContext>(settings_.tls);
  } catch (const SettingError& error) {
    throw SettingError("sasl.jaas.config", fmt::format("{}: {}", error.key(), error.what()));
  }
}

TokenSource::~TokenSource() = default;

Token TokenSource::fetch() const {
  std::string place = "the token endpoint";
  try {
    const Poco::URI address{settings_.endpoint};
    if (address.getScheme() == "file") {
      return make_token(std::string{properties::trim(properties::read_file(address.getPath()))},
                        wall_now() + assumed_life);
    }
    place += fmt::format(" {}:{}", address.getHost(), address.getPort());
    return parse_token_answer(request_token(settings_, address, tls_.get()), wall_now());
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

}  // namespace twinlog::security
