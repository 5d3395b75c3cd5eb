#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace twinlog::security {

struct LoginModule {
  std::string name;  // The Java class.
  std::map<std::string, std::string> options;

  friend bool operator==(const LoginModule&, const LoginModule&) = default;
};

// Reads a value of sasl.jaas.config: `class flag name=value ...;`, once or more. Values may be bare or in
// either kind of quotes, with Java's escapes; comments are skipped; the last semicolon may be missing.
// Throws ErrorKind::malformed, with a text that quotes nothing.
std::vector<LoginModule> parse_jaas(std::string_view text);

// Reads the modules of `section { ... };` from the text of a JAAS file. Throws ErrorKind::malformed.
std::vector<LoginModule> parse_jaas_file(std::string_view text, std::string_view section);

}  // namespace twinlog::security
