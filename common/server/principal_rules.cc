#include "common/server/principal_rules.h"

#include <Poco/Exception.h>
#include <Poco/RegularExpression.h>
#include <Poco/String.h>

#include "common/base/error.h"

namespace twinlog::server {
namespace {

constexpr std::string_view separators = ", \t\r\n";
constexpr const char* syntax = "each rule is DEFAULT or RULE:pattern/replacement/, with an optional L or U";

bool take_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// Up to the next slash that has no backslash before it.
std::string take_part(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != '/') end += text[end] == '\\' ? 2U : 1U;
  if (end >= text.size()) throw Error(ErrorKind::malformed, "{}", syntax);
  std::string part{text.substr(0, end)};
  text.remove_prefix(end + 1);
  return Poco::replace(part, "\\/", "/");
}

}  // namespace

PrincipalRules::PrincipalRules(std::string_view text) {
  while (text.find_first_not_of(separators) != std::string_view::npos) {
    text.remove_prefix(text.find_first_not_of(separators));
    rules_.push_back(take_rule(text));
    if (!text.empty() && separators.find(text.front()) == std::string_view::npos)
      throw Error(ErrorKind::malformed, "{}", syntax);
  }
  if (rules_.empty()) rules_.emplace_back();
}

PrincipalRules::Rule PrincipalRules::take_rule(std::string_view& text) {
  Rule rule;
  if (take_word(text, "DEFAULT")) return rule;
  if (!take_word(text, "RULE:")) throw Error(ErrorKind::malformed, "{}", syntax);
  const std::string pattern = take_part(text);
  rule.replacement = take_part(text);
  if (take_word(text, "L")) {
    rule.letter_case = 'L';
  } else if (take_word(text, "U")) {
    rule.letter_case = 'U';
  }
  try {
    rule.pattern = std::make_shared<Poco::RegularExpression>("\\A(?:" + pattern + ")\\z");
  } catch (const Poco::RegularExpressionException& fault) {
    throw Error(ErrorKind::malformed, "\"{}\" is not a regular expression: {}", pattern, fault.message());
  }
  return rule;
}

std::optional<std::string> PrincipalRules::user_of(const std::string& subject) const {
  for (const Rule& rule : rules_) {
    if (!rule.pattern) return subject;
    std::string user = subject;
    try {
      if (rule.pattern->subst(user, rule.replacement) == 0) continue;
    } catch (const Poco::RegularExpressionException&) {
      return {};  // Matching gave up, and a later rule might name somebody else.
    }
    if (rule.letter_case == 0) return user;
    return rule.letter_case == 'L' ? Poco::toLower(user) : Poco::toUpper(user);
  }
  return {};
}

}  // namespace twinlog::server
