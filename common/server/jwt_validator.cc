#include "common/server/jwt_validator.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <map>
#include <optional>

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/security/crypto.h"

namespace twinlog::server {
namespace {

using security::bytes_of;
using security::Owned;
using BigNumber = Owned<BIGNUM, BN_free>;

constexpr int least_rsa_bits = 2048;

std::string from_base64_url(std::string_view encoded) {
  std::string text{encoded};
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return security::from_base64(text.append((4 - (text.size() % 4)) % 4, '='));
}

std::string string_at(const Json& object, std::string_view name) {
  return object[name].value_or(std::string{});
}

BigNumber big_number(std::string_view bytes) {
  return BigNumber{BN_bin2bn(bytes_of(bytes), security::size_of(bytes), nullptr)};
}

// Null for one that is of no use.
std::shared_ptr<EVP_PKEY> public_key_of(const Json& jwk) {
  const std::string type = string_at(jwk, "kty");
  if (type != "RSA" && type != "EC") return nullptr;
  const auto bytes = [&](std::string_view name) { return from_base64_url(string_at(jwk, name)); };
  const BigNumber modulus = big_number(bytes("n"));
  const BigNumber exponent = big_number(bytes("e"));
  const std::string curve = string_at(jwk, "crv");
  const std::string point = '\4' + bytes("x") + bytes("y");

  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder{OSSL_PARAM_BLD_new()};
  if (type == "RSA") {
    if (BN_num_bits(modulus.get()) < least_rsa_bits) return nullptr;
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  } else {
    if (curve != "P-256" && curve != "P-384" && curve != "P-521") return nullptr;
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  }
  const Owned<OSSL_PARAM, OSSL_PARAM_free> parameters{OSSL_PARAM_BLD_to_param(builder.get())};
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context{
      EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr)};
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  ERR_clear_error();
  return {key, EVP_PKEY_free};
}

// A token has the two numbers of an ECDSA signature side by side, and OpenSSL takes them in DER.
std::string as_der(std::string_view signature) {
  const Owned<ECDSA_SIG, ECDSA_SIG_free> numbers{ECDSA_SIG_new()};
  const std::size_t half = signature.size() / 2;
  ECDSA_SIG_set0(numbers.get(), big_number(signature.substr(0, half)).release(),
                 big_number(signature.substr(half)).release());
  std::string der(static_cast<std::size_t>(i2d_ECDSA_SIG(numbers.get(), nullptr)), '\0');
  unsigned char* out = security::writable(der);
  i2d_ECDSA_SIG(numbers.get(), &out);
  return der;
}

// The algorithm must be RS, PS or ES with 256, 384 or 512, and suit the key.
bool is_signed_by(EVP_PKEY* key, const std::string& algorithm, std::string_view text, std::string signature) {
  const std::string family = algorithm.substr(0, 2);
  const std::string bits = algorithm.substr(family.size());
  if (bits != "256" && bits != "384" && bits != "512") return false;
  if (EVP_PKEY_is_a(key, "EC") == 1) {
    const int size = EVP_PKEY_get_bits(key);
    if (family != "ES" || bits != std::to_string(std::min(size, 512)) ||
        std::ssize(signature) != 2 * ((std::int64_t{size} + 7) / 8))
      return false;
    signature = as_der(signature);
  } else if (family != "RS" && family != "PS") {
    return false;
  }
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
  EVP_PKEY_CTX* options = nullptr;
  const bool is_valid =
      EVP_DigestVerifyInit_ex(context.get(), &options, ("SHA" + bits).c_str(), nullptr, nullptr, key,
                              nullptr) == 1 &&
      (family != "PS" || EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1) &&
      EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text), text.size()) ==
          1;
  ERR_clear_error();
  return is_valid;
}

struct Jwt {
  Json header;
  std::string_view signed_text;
  std::string payload;
  std::string signature;
};

Jwt split_token(std::string_view token) {
  try {
    if (token.size() <= JwtValidator::max_token_size && std::ranges::count(token, '.') == 2) {
      const std::size_t first = token.find('.');
      const std::size_t last = token.rfind('.');
      return {Json::parse(from_base64_url(token.substr(0, first))), token.substr(0, last),
              from_base64_url(token.substr(first + 1, last - first - 1)),
              from_base64_url(token.substr(last + 1))};
    }
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::malformed)) throw;
  }
  throw Error("the token is no signed JWT of at most {} bytes", JwtValidator::max_token_size);
}

std::optional<Timestamp> time_at(const Json& claims, std::string_view name) {
  constexpr double latest_second = 1e10;  // In the year 2286.
  const Json& value = claims[name];
  if (value.is_null()) return std::nullopt;
  if (value.as<double>() == nullptr && value.as<std::int64_t>() == nullptr)
    throw Error("the token's {} is no number", name);
  const double seconds = value.value_or(static_cast<double>(value.value_or(std::int64_t{0})));
  return Timestamp{Duration{static_cast<std::int64_t>(1000 * std::clamp(seconds, 0.0, latest_second))}};
}

// As in Kafka, a token that names audiences must name an expected one, even if none is expected.
bool has_audience(const Json& claim, const std::vector<std::string>& expected) {
  const auto is_expected = [&](const Json& each) {
    return each.as<std::string>() != nullptr && std::ranges::count(expected, *each.as<std::string>()) > 0;
  };
  return (claim.is_null() && expected.empty()) || is_expected(claim) ||
         std::ranges::any_of(claim.items(), is_expected);
}

}  // namespace

void JwtValidator::set_keys(std::string_view jwks) {
  const Json set = Json::parse(jwks);
  std::vector<Key> keys;
  for (const Json& jwk : set["keys"].items()) {
    if (jwk["use"].value_or(std::string{"sig"}) != "sig") continue;
    if (auto key = public_key_of(jwk))
      keys.push_back({string_at(jwk, "kid"), string_at(jwk, "alg"), std::move(key)});
  }
  if (keys.empty())
    throw Error("it has no signing key of RSA with {} bits or more, or of P-256, P-384 or P-521",
                least_rsa_bits);
  keys_ = std::move(keys);
}

bool JwtValidator::lacks_key_of(std::string_view token) const {
  const std::string id = string_at(split_token(token).header, "kid");
  return !id.empty() && std::ranges::count(keys_, id, &Key::id) == 0;
}

ValidToken JwtValidator::validate(std::string_view token, Timestamp now) const {
  const Jwt jwt = split_token(token);
  const std::string id = string_at(jwt.header, "kid");
  const std::string algorithm = string_at(jwt.header, "alg");
  const auto has_signed = [&](const Key& key) {
    return (id.empty() || id == key.id) && (key.algorithm.empty() || key.algorithm == algorithm) &&
           is_signed_by(key.key.get(), algorithm, jwt.signed_text, jwt.signature);
  };
  if (std::ranges::none_of(keys_, has_signed)) throw Error("no key of the JWKS has signed the token");
  if (!jwt.header["crit"].is_null()) throw Error("the token has critical header parameters");

  const Json claims = Json::parse(jwt.payload);
  const std::optional<Timestamp> expiry = time_at(claims, "exp");
  if (!expiry) throw Error("the token has no expiry");
  if (now >= *expiry + rules_.clock_skew) throw Error("the token has expired");
  if (time_at(claims, "nbf").value_or(now) > now + rules_.clock_skew)
    throw Error("the token is not valid yet");
  if (!rules_.issuer.empty() && string_at(claims, "iss") != rules_.issuer)
    throw Error("the token's issuer is not sasl.oauthbearer.expected.issuer");
  if (!has_audience(claims["aud"], rules_.audiences))
    throw Error("the token's audience is not in sasl.oauthbearer.expected.audience");
  std::string user = string_at(claims, rules_.subject_claim);
  if (user.empty()) throw Error("the token has no claim {}", rules_.subject_claim);
  return {std::move(user), *expiry - now + (*expiry > now ? Duration{0} : rules_.clock_skew)};
}

}  // namespace twinlog::server
