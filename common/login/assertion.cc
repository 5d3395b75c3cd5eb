#include <fmt/format.h>

#include "common/base/json.h"
#include "common/config/values.h"
#include "common/login/environment.h"
#include "common/login/json.h"
#include "common/login/jwt.h"
#include "common/login/token_methods.h"
#include "common/security/crypto.h"

namespace twinlog::login {
namespace {

constexpr const char* private_key_key = "sasl.oauthbearer.assertion.private.key.file";
constexpr const char* algorithm_key = "sasl.oauthbearer.assertion.algorithm";
constexpr const char* template_key = "sasl.oauthbearer.assertion.template.file";

struct SignedAssertion {
  std::string key_file;
  SigningKey key;
  std::string template_file;
  Claims claims;
  std::chrono::seconds life{};
  std::chrono::seconds lead{};
  bool has_id = false;

  // The files are read each time, since they may be replaced.
  std::string operator()() const {
    Claims parts = template_file.empty() ? Claims{} : read_claims(read_secret_file(template_file));
    if (!template_file.empty() && !parts.contains("header") && !parts.contains("payload"))
      throw setting_error(template_key, template_file + " must be a JSON object with `header` and `payload`");
    Claims payload = read_claims(parts["payload"].dump());
    payload.insert(claims.begin(), claims.end());
    const Timestamp now = wall_now();
    payload["iat"] = epoch_seconds(now);
    payload["exp"] = epoch_seconds(now + life);
    payload["nbf"] = epoch_seconds(now - lead);
    if (has_id) payload["jti"] = to_base64_url(security::random_bytes(16));
    SigningKey opened = key;
    opened.store = read_secret_file(key_file);
    return sign_jwt(read_claims(parts["header"].dump()), payload, opened);
  }
};

}  // namespace

std::function<std::string()> kafka_assertions(LoginOptions& options) {
  if (const std::string file = options.text({"sasl.oauthbearer.assertion.file"}); !file.empty())
    return [file] { return read_secret_file(file); };
  SignedAssertion assertion{.key_file = options.text({private_key_key})};
  if (assertion.key_file.empty()) return {};
  const std::string algorithm = properties::lower_case(options.text({algorithm_key}, "RS256"));
  if (algorithm != "rs256" && algorithm != "es256")
    throw setting_error(algorithm_key, "must be RS256 or ES256");
  assertion.key = {.password = options.text({"sasl.oauthbearer.assertion.private.key.passphrase"}),
                   .algorithm = algorithm == "rs256" ? "RS256" : "ES256"};
  assertion.template_file = options.text({template_key});
  for (const std::string claim : {"iss", "sub", "aud"}) {
    const std::string value = options.text({("sasl.oauthbearer.assertion.claim." + claim).c_str()});
    if (!value.empty()) assertion.claims[claim] = value;
  }
  assertion.life =
      std::chrono::seconds{options.number("sasl.oauthbearer.assertion.claim.exp.seconds", 300, 86'400)};
  assertion.lead =
      std::chrono::seconds{options.number("sasl.oauthbearer.assertion.claim.nbf.seconds", 60, 3'600)};
  assertion.has_id = options.flag("sasl.oauthbearer.assertion.claim.jti.include", false);
  try {
    assertion();
  } catch (const Error& fault) {
    if (fault.is(ErrorKind::setting)) throw;
    throw setting_error(private_key_key, fault.what());
  }
  return assertion;
}

}  // namespace twinlog::login
