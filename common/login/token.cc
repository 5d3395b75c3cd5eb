#include "common/login/token.h"

#include <charconv>

#include "common/login/json.h"
#include "common/login/jwt.h"

namespace twinlog::login {
namespace {

// Zero unless it is a number above that.
Duration as_seconds(const std::string& text) {
  constexpr double highest = 1e10;
  double seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return Duration{seconds > 0 ? static_cast<std::int64_t>(std::min(seconds, highest) * 1000) : 0};
}

}  // namespace

Token make_token(std::string value, Timestamp otherwise, bool may_be_jwt) {
  if (value.empty() || std::ranges::any_of(value, [](char letter) { return letter <= ' '; }))
    throw Error(ErrorKind::login, "the token is missing, or holds a blank; check where it comes from");
  const Duration expiry = may_be_jwt ? as_seconds(claims_of(value)["exp"]) : Duration{0};
  return {.value = std::move(value), .expires_at = expiry.count() > 0 ? Timestamp{expiry} : otherwise};
}

Token parse_token_response(const std::string& json, Timestamp now, bool may_be_jwt) {
  Properties members = read_members(json);
  Timestamp expiry = now + assumed_life;
  if (const Duration end = as_seconds(members["expires_on"]); Timestamp{end} > now) expiry = Timestamp{end};
  if (const Duration life = as_seconds(members["expires_in"]); life.count() > 0) expiry = now + life;
  return make_token(members[members.contains("access_token") ? "access_token" : "id_token"], expiry,
                    may_be_jwt);
}

}  // namespace twinlog::login
