#include "common/login/aws_signature.h"

#include <Poco/RegularExpression.h>
#include <fmt/chrono.h>
#include <openssl/evp.h>

#include "common/base/require.h"
#include "common/config/values.h"
#include "common/security/crypto.h"

namespace twinlog::login {
namespace {

constexpr const char* aws_algorithm = "AWS4-HMAC-SHA256";

std::string as_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string hex_sha256(std::string_view text) { return as_hex(security::digest(EVP_sha256(), text)); }

struct AwsSigner {
  AwsSigner(const AwsKey& signing_key, const std::string& region, const char* service, Timestamp now)
      : key(&signing_key),
        time(fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(static_cast<std::time_t>(epoch_ms(now) / 1000)))),
        parts{time.substr(0, time.find('T')), region, service, "aws4_request"},
        scope(fmt::format("{}/{}/{}/{}", parts[0], parts[1], parts[2], parts[3])) {}

  [[nodiscard]] std::string sign(const std::string& canonical_request) const {
    std::string secret = "AWS4" + key->secret;
    for (const std::string& part : parts) secret = security::hmac(EVP_sha256(), secret, part);
    return as_hex(security::hmac(
        EVP_sha256(), secret,
        fmt::format("{}\n{}\n{}\n{}", aws_algorithm, time, scope, hex_sha256(canonical_request))));
  }

  const AwsKey* key;
  std::string time;
  std::vector<std::string> parts;
  std::string scope;
};

}  // namespace

http::Fields presign_connect(const AwsKey& key, const std::string& host, const std::string& region,
                             Timestamp now) {
  const AwsSigner signer{key, region, "kafka-cluster", now};
  // Sorted by name.
  http::Fields query{{"Action", "kafka-cluster:Connect"},
                     {"X-Amz-Algorithm", aws_algorithm},
                     {"X-Amz-Credential", key.id + '/' + signer.scope},
                     {"X-Amz-Date", signer.time},
                     {"X-Amz-Expires", std::to_string(msk_signature_life.count())}};
  if (!key.session_token.empty()) query.emplace_back("X-Amz-Security-Token", key.session_token);
  query.emplace_back("X-Amz-SignedHeaders", "host");
  query.emplace_back("X-Amz-Signature",
                     signer.sign(fmt::format("GET\n/\n{}\nhost:{}\n\nhost\n{}", http::encode_form(query),
                                             host, hex_sha256(""))));
  return query;
}

void sign_for_sts(http::Request& request, const AwsKey& key, const std::string& region, Timestamp now) {
  require(request.headers.size() == 1);
  const AwsSigner signer{key, region, "sts", now};
  const http::Url url = http::parse_url(request.url);
  std::string lines = fmt::format("content-type:{}\nhost:{}\nx-amz-date:{}\n", request.headers.at(0).second,
                                  url.host_header, signer.time);
  std::string names = "content-type;host;x-amz-date";
  request.headers.emplace_back("X-Amz-Date", signer.time);
  if (!key.session_token.empty()) {
    lines += fmt::format("x-amz-security-token:{}\n", key.session_token);
    names += ";x-amz-security-token";
    request.headers.emplace_back("X-Amz-Security-Token", key.session_token);
  }
  const std::string signature =
      signer.sign(fmt::format("POST\n{}\n\n{}\n{}\n{}", url.target, lines, names, hex_sha256(request.body)));
  request.headers.emplace_back(
      "Authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", aws_algorithm,
                                   key.id, signer.scope, names, signature));
}

std::string region_in(const std::string& host) {
  static const Poco::RegularExpression last_region{
      "^.*(?<![a-z]|eusc-)((?:eusc-)?[a-z]{2}(?:-gov|-iso[a-z]?)?-(?:north|south|east|west|central)[a-z]*-[0-"
      "9]+)"};
  std::vector<std::string> groups;
  last_region.split(properties::lower_case(host), groups);
  return groups.size() < 2 ? "" : groups[1];
}

}  // namespace twinlog::login
