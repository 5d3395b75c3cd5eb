#include "mirror/model/pattern.h"

#include <Poco/Exception.h>
#include <Poco/RegularExpression.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/base/log.h"

namespace twinlog::mirror {
namespace {

using Regex = Poco::RegularExpression;

// Bounds the time and the stack that one match may take.
constexpr std::string_view limits = "(*LIMIT_MATCH=1000000)(*LIMIT_RECURSION=4000)";

bool is_digit(char character) { return character >= '0' && character <= '9'; }

struct Features {
  bool back_reference = false;
  bool nested_class = false;  // Java reads a union or an intersection where PCRE reads plain characters.
};

Features features_of(std::string_view text) {
  Features features;
  bool in_class = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\\Q")) {
      at = std::min(text.find("\\E", at), text.size()) + 1;
    } else if (rest.starts_with('\\')) {
      features.back_reference |= rest.size() > 1 && is_digit(rest[1]);
      ++at;
    } else if (in_class) {
      features.nested_class |= rest.starts_with('[') || rest.starts_with("&&");
      in_class = !rest.starts_with(']');
    } else {
      in_class = rest.starts_with('[');
    }
  }
  return features;
}

// Consumes the digits after a "$". Like Java, it takes as many as still name a group.
std::size_t take_group_number(std::string_view& text, std::size_t groups) {
  if (text.empty() || !is_digit(text.front())) {
    throw Error("a $ must be followed by the number of a group, as in $1");
  }
  std::size_t number = 0;
  do {
    number = number * 10 + static_cast<std::size_t>(text.front() - '0');
    text.remove_prefix(1);
  } while (!text.empty() && is_digit(text.front()) &&
           number * 10 + static_cast<std::size_t>(text.front() - '0') < groups);
  if (number >= groups) throw Error("the regex has no group {}", number);
  return number;
}

std::string expand(std::string_view replacement, const std::vector<std::string>& groups) {
  std::string result;
  while (!replacement.empty()) {
    const char character = replacement.front();
    replacement.remove_prefix(1);
    if (character == '$') {
      result += groups[take_group_number(replacement, groups.size())];
    } else if (character != '\\') {
      result += character;
    } else if (replacement.empty()) {
      throw Error("the replacement ends in a backslash");
    } else {
      result += replacement.front();
      replacement.remove_prefix(1);
    }
  }
  return result;
}

// Poco reports groups only up to the last that took part, so an empty one is put after them all.
std::size_t count_groups(const std::string& text) {
  Regex::MatchVec groups;
  Regex{"(?:" + text + "\\E){0}()", Regex::RE_UTF8}.match("", 0, groups);
  return groups.size() - 1;
}

}  // namespace

struct Pattern::Compiled {
  Compiled(const std::string& text, int whole_options)
      : anywhere(fmt::format("{}{}", limits, text), Regex::RE_UTF8),
        whole(fmt::format(R"({}\A(?:{}\E)\z)", limits, text), whole_options) {}

  Regex anywhere;
  Regex whole;
};

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  const Features features = features_of(text_);
  if (features.nested_class) {
    throw Error("'{}' has a character class inside another; list the characters in one class", text_);
  }
  // Poco has room for few groups, so a whole match captures none unless it must.
  const int options = Regex::RE_UTF8 | (features.back_reference ? 0 : Regex::RE_NO_AUTO_CAPTURE);
  try {
    compiled_ = std::make_shared<const Compiled>(text_, options);
  } catch (const Poco::RegularExpressionException& error) {
    const std::string& reason = error.message();
    throw Error("'{}' is not a regular expression: {}", text_, reason.substr(0, reason.find(" (at offset")));
  }
}

bool Pattern::matches(const std::string& name) const {
  try {
    Regex::Match match{};
    return compiled_->whole.match(name, 0, match) > 0;
  } catch (const Poco::RegularExpressionException&) {
    log::trouble(
        "pattern " + text_,
        fmt::format("the pattern '{}' cannot be decided for some names, which count as not matching; "
                    "simplify its nested repeats",
                    text_));
    return false;
  }
}

std::string Pattern::replace_first(const std::string& name, const std::string& replacement) const {
  Regex::MatchVec found;
  if (compiled_->anywhere.match(name, 0, found) == 0) return name;
  std::vector<std::string> groups(count_groups(text_));
  for (std::size_t group = 0; group < found.size(); ++group) {
    if (found[group].length > 0) groups[group] = name.substr(found[group].offset, found[group].length);
  }
  return std::string{name}.replace(found[0].offset, found[0].length, expand(replacement, groups));
}

void Pattern::check_replacement(const std::string& replacement) const {
  try {
    expand(replacement, std::vector<std::string>(count_groups(text_)));
  } catch (const Poco::RegularExpressionException&) {
    throw Error("the regex has too many groups; write (?:...) for those that the replacement does not use");
  }
}

}  // namespace twinlog::mirror
