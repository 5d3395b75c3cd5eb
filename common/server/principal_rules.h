#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace Poco {  // NOLINT(readability-identifier-naming)
class RegularExpression;
}

namespace twinlog::server {

// Turns a certificate's subject into a user's name, as ssl.principal.mapping.rules says:
// a list of "RULE:pattern/replacement/", each perhaps followed by L or U for the case, and "DEFAULT".
class PrincipalRules {
 public:
  PrincipalRules() : rules_(1) {}  // DEFAULT alone.
  // Throws ErrorKind::malformed.
  explicit PrincipalRules(std::string_view text);

  // By the first rule that matches all of the subject. Nothing if none does.
  [[nodiscard]] std::optional<std::string> user_of(const std::string& subject) const;

 private:
  struct Rule {
    std::shared_ptr<const Poco::RegularExpression> pattern;  // Null keeps every subject as it is.
    std::string replacement;
    char letter_case = 0;
  };

  static Rule take_rule(std::string_view& text);

  std::vector<Rule> rules_;
};

}  // namespace twinlog::server
