#pragma once

// The file that `twinlog passwd` writes.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace twinlog::console {

enum class Role : std::uint8_t { viewer, operator_role };

std::string_view name(Role role);
// Throws Error.
Role parse_role(std::string_view text);

// A password or a token, as it is stored.
struct Credential {
  Role role{};
  int iterations = 1;  // Of PBKDF2 with SHA-256. A token is too long to guess, and needs only one.
  std::string salt;
  std::string hash;

  [[nodiscard]] bool matches(std::string_view secret) const;
  friend bool operator==(const Credential&, const Credential&) = default;
};

inline constexpr int password_iterations = 600'000;

// Throws Error for a password that is too short or too long.
Credential hash_password(Role role, std::string_view password, int iterations = password_iterations);
Credential hash_token(Role role, std::string_view token);
// 256 random bits, as letters and digits.
std::string new_token();

struct Users {
  std::map<std::string, Credential> people;
  std::map<std::string, Credential> tokens;

  friend bool operator==(const Users&, const Users&) = default;
};

// Throws Error unless a user or a token may be called so.
void check_name(const std::string& name);
// Throws Error with the path and the line.
Users parse_users(std::string_view text, const std::string& path);
std::string to_text(const Users& users);

}  // namespace twinlog::console
