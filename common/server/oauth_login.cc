#include "common/server/oauth_login.h"

#include "common/base/log.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/io/loop.h"

namespace twinlog::server {
namespace {

// Clients must not be able to make this server flood the endpoint.
constexpr Duration shortest_refresh_interval{5000};

struct InitialResponse {
  std::string_view authorization_id;
  std::string_view token;
};

// "n,a=NAME,", and then pairs that each follow the byte 1, such as "auth=Bearer TOKEN".
InitialResponse parse_initial_response(std::string_view message) {
  constexpr std::string_view auth = "\1auth=";
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = message.substr(0, message.find('\1'));
  const std::size_t start = message.find(auth);
  const bool has_header = header == "n,," || (header.starts_with("n,a=") && header.ends_with(','));
  if (!has_header || start == std::string_view::npos) throw Error("the message is not OAUTHBEARER's");
  std::string_view value = message.substr(start + auth.size());
  value = value.substr(0, value.find('\1'));
  if (properties::lower_case(value.substr(0, scheme.size())) != scheme)
    throw Error("the token is no bearer token");
  return {header == "n,," ? "" : header.substr(4, header.size() - 5),
          properties::trim(value.substr(scheme.size()))};
}

}  // namespace

OAuthLogin::OAuthLogin(JwksSettings jwks, TokenRules rules)
    : jwks_(std::move(jwks)), client_(jwks_.tls), validator_(std::move(rules)) {
  if (is_file()) {
    read_key_file();
  } else {
    http::parse_url(jwks_.url);
  }
}

void OAuthLogin::read_key_file() {
  const std::string text = properties::read_file(jwks_.url.substr(jwks_.url.starts_with("file://") ? 7 : 5));
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  validator_.set_keys(
      std::string_view{text}.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
}

Task<> OAuthLogin::refresh() {
  try {
    if (is_file()) {
      read_key_file();
    } else {
      const http::Request request{.url = jwks_.url, .headers = {{"Accept", "application/json"}}};
      const http::Response response = co_await client_.send(request);
      if (!response.is_success()) throw Error("it responded with the status {}", response.status);
      validator_.set_keys(response.body);
    }
    has_failed_ = false;
    log::resolved(jwks_.url, "the keys of sasl.oauthbearer.jwks.endpoint.url can be read again");
  } catch (const Error& fault) {
    has_failed_ = true;
    log::trouble(jwks_.url,
                 fmt::format("cannot read the keys of sasl.oauthbearer.jwks.endpoint.url: {}", fault.what()));
  }
  last_refresh_ = steady_now();
}

Task<> OAuthLogin::keep_refreshing() {
  while (true) {
    co_await key_missed_.wait_for(has_failed_ ? std::min(shortest_refresh_interval, jwks_.refresh_interval)
                                              : jwks_.refresh_interval);
    co_await refresh();
  }
}

// Java's clients give up after a refusal, and try again after a closed connection.
SaslStep OAuthLogin::step(std::string_view message) try {
  const auto [authorization_id, token] = parse_initial_response(message);
  if (!validator_.has_keys() || validator_.lacks_key_of(token)) {
    const bool may_refresh = steady_now() - last_refresh_ >= shortest_refresh_interval;
    if (may_refresh) key_missed_.notify();
    if (may_refresh || has_failed_)
      throw Error(ErrorKind::retriable, "its token's key has not been read from the JWKS yet");
  }
  ValidToken valid = validator_.validate(token, wall_now());
  if (!authorization_id.empty() && authorization_id != valid.user) throw Error("the token is another user's");
  return {.user = std::move(valid.user), .lifetime = valid.lifetime};
} catch (const Error& fault) {
  if (fault.is(ErrorKind::retriable)) throw;
  throw Error(ErrorKind::login, "Authentication failed: {}", fault.what());
}

}  // namespace twinlog::server
