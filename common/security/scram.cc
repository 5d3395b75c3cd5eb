// SCRAM (RFC 5802) without channel binding. As in Kafka, passwords are hashed as they are, with no SASLprep.

#include "common/security/scram.h"

#include <openssl/evp.h>

#include "common/base/require.h"
#include "common/config/values.h"
#include "common/security/crypto.h"
#include "common/security/sasl.h"

namespace twinlog::security {
namespace {

constexpr std::int64_t max_client_iterations = 1'000'000;  // About a second of hashing.

const EVP_MD* hash_of(Mechanism mechanism) {
  require(mechanism == Mechanism::scram_sha_256 || mechanism == Mechanism::scram_sha_512);
  return mechanism == Mechanism::scram_sha_256 ? EVP_sha256() : EVP_sha512();
}

// Takes "prefix value," from the front of a message, and returns the value.
std::string_view take_field(std::string_view& message, std::string_view prefix) {
  if (!message.starts_with(prefix)) throw Error(ErrorKind::malformed, "a SCRAM message lacks {}", prefix);
  const std::size_t end = std::min(message.find(','), message.size());
  const std::string_view value = message.substr(prefix.size(), end - prefix.size());
  message.remove_prefix(std::min(end + 1, message.size()));
  return value;
}

std::string escape_name(std::string_view name) {
  std::string escaped;
  for (const char letter : name) {
    if (letter == ',' || letter == '=') {
      escaped += letter == ',' ? "=2C" : "=3D";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string unescape_name(std::string_view escaped) {
  std::string name;
  while (!escaped.empty()) {
    const bool is_escape = escaped.starts_with("=2C") || escaped.starts_with("=3D");
    if (escaped.front() == '=' && !is_escape)
      throw Error(ErrorKind::malformed, "a SCRAM user name has a bad escape");
    name += escaped.starts_with("=2C") ? ',' : escaped.front();
    escaped.remove_prefix(is_escape ? 3 : 1);
  }
  return name;
}

class ScramClient final : public SaslClient {
 public:
  ScramClient(Mechanism mechanism, const std::string& user, std::string password, std::string nonce)
      : mechanism_(mechanism),
        password_(std::move(password)),
        nonce_(std::move(nonce)),
        opening_(fmt::format("n={},r={}", escape_name(user), nonce_)) {}

  std::optional<std::string> step(std::string_view challenge) override {
    ++steps_;
    if (steps_ == 1) return "n,," + opening_;
    if (steps_ == 2) return prove(challenge);
    if (!challenge.starts_with("v=") ||
        !same_secret(from_base64(take_field(challenge, "v=")), server_signature_)) {
      throw Error(ErrorKind::login, "the broker did not prove that it knows the password");
    }
    return std::nullopt;
  }

 private:
  std::string prove(std::string_view challenge) {
    std::string_view fields = challenge;
    const std::string_view nonce = take_field(fields, "r=");
    const std::string salt = from_base64(take_field(fields, "s="));
    const std::int64_t iterations = properties::parse_integer(take_field(fields, "i=")).value_or(0);
    if (!nonce.starts_with(nonce_)) throw Error(ErrorKind::login, "the broker responded with another nonce");
    if (iterations < min_scram_iterations || iterations > max_client_iterations) {
      throw Error(ErrorKind::login, "the broker asks for {} iterations, outside {} to {}", iterations,
                  min_scram_iterations, max_client_iterations);
    }
    const EVP_MD* hash = hash_of(mechanism_);
    const std::string salted = pbkdf2(hash_of(mechanism_), password_, salt, static_cast<int>(iterations));
    const std::string closing = fmt::format("c=biws,r={}", nonce);
    const std::string transcript = fmt::format("{},{},{}", opening_, challenge, closing);
    const std::string client_key = hmac(hash, salted, "Client Key");
    server_signature_ = hmac(hash, hmac(hash, salted, "Server Key"), transcript);
    return closing + ",p=" + to_base64(masked(client_key, hmac(hash, digest(hash, client_key), transcript)));
  }

  Mechanism mechanism_;
  std::string password_;
  std::string nonce_;
  std::string opening_;
  std::string server_signature_;
  int steps_ = 0;
};

class ScramServer final : public SaslServer {
 public:
  ScramServer(Mechanism mechanism, ScramLookup lookup, std::string nonce)
      : mechanism_(mechanism), lookup_(std::move(lookup)), server_nonce_(std::move(nonce)) {}

  std::string step(std::string_view message) override {
    try {
      return transcript_.empty() ? challenge(message) : verify(message);
    } catch (const Error& error) {
      if (!error.is(ErrorKind::malformed)) throw;
      throw Error(ErrorKind::login, "Authentication failed: {}", error.what());
    }
  }

 private:
  std::string challenge(std::string_view message) {
    std::string_view fields = message;
    const std::string_view binding = take_field(fields, "");
    const std::string_view acting_as = take_field(fields, "");
    if (binding != "n" && binding != "y")
      throw Error(ErrorKind::malformed, "SCRAM channel binding is not offered");
    header_ = message.substr(0, message.size() - fields.size());
    const std::string_view opening = fields;
    const std::string_view escaped_name = take_field(fields, "n=");
    client_nonce_ = take_field(fields, "r=");
    if (!acting_as.empty() && acting_as != fmt::format("a={}", escaped_name))
      throw Error(ErrorKind::malformed, "a user cannot act as another");
    name_ = unescape_name(escaped_name);
    const std::optional<ScramCredential> found = lookup_(name_);
    credential_ = found ? *found : decoy();
    std::string response = fmt::format("r={}{},s={},i={}", client_nonce_, server_nonce_,
                                       to_base64(credential_.salt), credential_.iterations);
    transcript_ = fmt::format("{},{},", opening, response);
    return response;
  }

  // Looks like a user's credential, the same at each try, and matches no proof.
  [[nodiscard]] ScramCredential decoy() const {
    static const std::string secret = random_bytes(32);
    return {.salt = hmac(hash_of(mechanism_), secret, name_).substr(0, 24),
            .iterations = min_scram_iterations};
  }

  std::string verify(std::string_view message) {
    const std::size_t proof_at = message.rfind(",p=");
    if (proof_at == std::string_view::npos) throw Error(ErrorKind::malformed, "a SCRAM message lacks p=");
    std::string_view fields = message.substr(0, proof_at);
    transcript_ += fields;
    const bool same_header = from_base64(take_field(fields, "c=")) == header_;
    const std::string_view nonce = take_field(fields, "r=");
    const std::string expected = client_nonce_ + server_nonce_;
    if (!same_header || (nonce != expected && nonce != client_nonce_ + expected)) {
      throw Error(ErrorKind::malformed, "the SCRAM messages do not belong together");
    }
    const EVP_MD* hash = hash_of(mechanism_);
    const std::string proof = from_base64(message.substr(proof_at + 3));
    const std::string signature = hmac(hash, credential_.stored_key, transcript_);
    if (proof.size() != signature.size() ||
        !same_secret(digest(hash, masked(proof, signature)), credential_.stored_key)) {
      throw Error(ErrorKind::login, "Authentication failed: invalid credentials with SASL mechanism {}",
                  name(mechanism_));
    }
    admit(name_);
    return "v=" + to_base64(hmac(hash, credential_.server_key, transcript_));
  }

  Mechanism mechanism_;
  ScramLookup lookup_;
  std::string server_nonce_;
  std::string client_nonce_;
  std::string header_;
  std::string name_;
  std::string transcript_;
  ScramCredential credential_;
};

}  // namespace

std::string random_nonce() { return to_base64(random_bytes(24)); }

SaltedPassword salt_anew(Mechanism mechanism, std::string_view password, std::int32_t iterations) {
  require(scram_number(mechanism).has_value());
  const std::string salt = random_bytes(24);
  return {salt, pbkdf2(hash_of(mechanism), password, salt, iterations)};
}

ScramCredential make_scram_credential(Mechanism mechanism, std::string_view password,
                                      std::int32_t iterations) {
  const SaltedPassword salted = salt_anew(mechanism, password, iterations);
  return scram_credential_from_salted(mechanism, salted.salt, salted.hash, iterations);
}

ScramCredential scram_credential_from_salted(Mechanism mechanism, std::string salt,
                                             std::string_view salted_password, std::int32_t iterations) {
  const EVP_MD* hash = hash_of(mechanism);
  return {.salt = std::move(salt),
          .iterations = iterations,
          .stored_key = digest(hash, hmac(hash, salted_password, "Client Key")),
          .server_key = hmac(hash, salted_password, "Server Key")};
}

std::unique_ptr<SaslClient> make_scram_client(Mechanism mechanism, const std::string& user,
                                              std::string password, std::string nonce) {
  return std::make_unique<ScramClient>(mechanism, user, std::move(password), std::move(nonce));
}

std::unique_ptr<SaslServer> make_scram_server(Mechanism mechanism, ScramLookup lookup, std::string nonce) {
  return std::make_unique<ScramServer>(mechanism, std::move(lookup), std::move(nonce));
}

}  // namespace twinlog::security
