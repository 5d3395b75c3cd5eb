#include "console/access/users.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <span>
#include <sstream>

#include "common/config/properties.h"
#include "common/security/crypto.h"

namespace twinlog::console {
namespace {

constexpr std::string_view format_version = "1";
constexpr std::string_view algorithm = "pbkdf2-sha256";
constexpr std::size_t salt_size = 16;
constexpr std::size_t hash_size = 32;
constexpr int most_iterations = 10'000'000;

Credential hashed(Role role, std::string_view secret, int iterations) {
  const std::string salt = security::random_bytes(salt_size);
  return {role, iterations, salt, security::pbkdf2(EVP_sha256(), secret, salt, iterations)};
}

Credential parse_credential(const std::string& text) {
  std::istringstream words{text};
  std::string role;
  std::string method;
  Credential credential;
  words >> role >> method >> credential.iterations >> credential.salt >> credential.hash;
  credential.salt = security::from_base64(credential.salt);
  credential.hash = security::from_base64(credential.hash);
  if (method != algorithm || credential.iterations < 1 || credential.iterations > most_iterations ||
      credential.hash.size() != hash_size)
    throw Error("this is no hashed password or token");
  credential.role = parse_role(role);
  return credential;
}

void add_entry(Users& users, const properties::Entry& entry) {
  if (entry.key == "format") {
    if (entry.value != format_version) throw Error("a newer Twinlog wrote this format");
    return;
  }
  const bool is_token = entry.key.starts_with("token.");
  if (!is_token && !entry.key.starts_with("user.")) throw Error("this is neither a user nor a token");
  (is_token ? users.tokens : users.people)[entry.key.substr(entry.key.find('.') + 1)] =
      parse_credential(entry.value);
}

}  // namespace

std::string_view name(Role role) { return role == Role::viewer ? "viewer" : "operator"; }

Role parse_role(std::string_view text) {
  if (text != "viewer" && text != "operator") throw Error("a role is viewer or operator");
  return text == "viewer" ? Role::viewer : Role::operator_role;
}

bool Credential::matches(std::string_view secret) const {
  return security::same_secret(security::pbkdf2(EVP_sha256(), secret, salt, iterations), hash);
}

Credential hash_password(Role role, std::string_view password, int iterations) {
  constexpr std::size_t shortest = 8;
  constexpr std::size_t longest = 1024;
  if (password.size() < shortest || password.size() > longest)
    throw Error("a password needs from {} to {} characters", shortest, longest);
  return hashed(role, password, iterations);
}

Credential hash_token(Role role, std::string_view token) { return hashed(role, token, 1); }

std::string new_token() {
  const std::string bits = security::random_bytes(hash_size);
  return fmt::format("{:02x}", fmt::join(std::span{security::bytes_of(bits), bits.size()}, ""));
}

void check_name(const std::string& name) {
  constexpr std::size_t longest = 64;
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"._@-"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (name.empty() || name.size() > longest || !std::ranges::all_of(name, is_allowed))
    throw Error("a name takes up to {} of the letters a to z, digits, and . _ @ -", longest);
}

Users parse_users(std::string_view text, const std::string& path) {
  Users users;
  int line = 0;
  try {
    for (const properties::Entry& entry : properties::parse(text)) {
      line = entry.line;
      add_entry(users, entry);
    }
  } catch (const Error& fault) {
    if (fault.is(ErrorKind::syntax)) throw Error("{}:{}: {}", path, fault.line(), fault.what());
    throw Error("{}:{}: {}; this must be a file that `twinlog passwd` wrote", path, line, fault.what());
  }
  return users;
}

std::string to_text(const Users& users) {
  std::string text = fmt::format("# Written by `twinlog passwd`.\nformat = {}\n", format_version);
  for (const auto& [kind, entries] : {std::pair{"user", &users.people}, {"token", &users.tokens}}) {
    for (const auto& [who, credential] : *entries) {
      text += fmt::format("{}.{} = {} {} {} {} {}\n", kind, who, name(credential.role), algorithm,
                          credential.iterations, security::to_base64(credential.salt),
                          security::to_base64(credential.hash));
    }
  }
  return text;
}

}  // namespace twinlog::console
