#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/config/problem.h"
#include "common/security/settings.h"

namespace twinlog::security {

// The client's half of one login.
class SaslClient {
 public:
  virtual ~SaslClient() = default;

  // Takes the server's latest message, at first an empty one, and returns the next to send, or nothing when
  // the login is complete. Throws Error. May block on a token endpoint or a KDC, or hash for long.
  virtual std::optional<std::string> step(std::string_view challenge) = 0;
};

// The server's half of one login. Does no I/O and no long work.
class SaslServer {
 public:
  virtual ~SaslServer() = default;

  // Answers the client's message. Throws ErrorKind::login, which does not tell a wrong user from a wrong
  // password.
  virtual std::string step(std::string_view message) = 0;
  // Set once the client has proved who it is. The last response must still be sent.
  [[nodiscard]] const std::optional<std::string>& user() const { return user_; }

 protected:
  void admit(std::string user) { user_ = std::move(user); }

 private:
  std::optional<std::string> user_;
};

// All that a server keeps of a SCRAM password.
struct ScramCredential {
  std::string salt;
  std::int32_t iterations = 0;
  std::string stored_key;
  std::string server_key;

  friend bool operator==(const ScramCredential&, const ScramCredential&) = default;
};

inline constexpr std::int32_t min_scram_iterations = 4'096;
inline constexpr std::int32_t max_scram_iterations = 16'384;  // Kafka's limit for stored credentials.

// REQUIRES, here and below: `mechanism` is one of the two SCRAM mechanisms.
ScramCredential make_scram_credential(Mechanism mechanism, std::string_view password,
                                      std::int32_t iterations = min_scram_iterations);
// From what AlterUserScramCredentials carries.
ScramCredential scram_credential_from_salted(Mechanism mechanism, std::string salt,
                                             std::string_view salted_password, std::int32_t iterations);

using PasswordLookup = std::function<std::optional<std::string>(const std::string& user)>;
using ScramLookup = std::function<std::optional<ScramCredential>(const std::string& user)>;

std::string random_nonce();

std::unique_ptr<SaslServer> make_plain_server(PasswordLookup lookup);
// Also accepts the doubled nonce that librdkafka sends before version 2.6.1.
std::unique_ptr<SaslServer> make_scram_server(Mechanism mechanism, ScramLookup lookup,
                                              std::string nonce = random_nonce());

std::unique_ptr<SaslClient> make_plain_client(const std::string& user, const std::string& password);
std::unique_ptr<SaslClient> make_scram_client(Mechanism mechanism, const std::string& user,
                                              std::string password, std::string nonce = random_nonce());

}  // namespace twinlog::security
