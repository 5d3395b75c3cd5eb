// SASL PLAIN (RFC 4616).

#include <algorithm>
#include <utility>

#include "common/security/crypto.h"
#include "common/security/sasl.h"

namespace twinlog::security {
namespace {

class PlainClient final : public SaslClient {
 public:
  explicit PlainClient(std::string message) : message_(std::move(message)) {}

  std::optional<std::string> step(std::string_view /*challenge*/) override {
    return std::exchange(message_, std::nullopt);
  }

 private:
  std::optional<std::string> message_;
};

class PlainServer final : public SaslServer {
 public:
  explicit PlainServer(PasswordLookup lookup) : lookup_(std::move(lookup)) {}

  std::string step(std::string_view message) override {
    if (std::ranges::count(message, '\0') != 2)
      throw Error(ErrorKind::login, "Authentication failed: malformed PLAIN message");
    const std::size_t first = message.find('\0');
    const std::size_t second = message.rfind('\0');
    const std::string_view acting_as = message.substr(0, first);
    const std::string user{message.substr(first + 1, second - first - 1)};
    const std::string_view password = message.substr(second + 1);
    // An unknown user has the empty password, which never passes.
    if (!same_secret(password, lookup_(user).value_or("")) || password.empty()) {
      throw Error(ErrorKind::login, "Authentication failed: Invalid username or password");
    }
    if (!acting_as.empty() && acting_as != user)
      throw Error(ErrorKind::login, "Authentication failed: a user cannot act as another");
    admit(user);
    return {};
  }

 private:
  PasswordLookup lookup_;
};

}  // namespace

std::unique_ptr<SaslClient> make_plain_client(const std::string& user, const std::string& password) {
  return std::make_unique<PlainClient>('\0' + user + '\0' + password);
}

std::unique_ptr<SaslServer> make_plain_server(PasswordLookup lookup) {
  return std::make_unique<PlainServer>(std::move(lookup));
}

}  // namespace twinlog::security
