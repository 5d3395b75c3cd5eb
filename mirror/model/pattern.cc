#include "mirror/model/pattern.h"

#include <Poco/Exception.h>
#include <Poco/RegularExpression.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/base/log.h"
#include "mirror/model/character_classes.h"

namespace twinlog::mirror {
namespace {

using Regex = Poco::RegularExpression;

// Bounds the time and the stack that one match may take.
constexpr std::string_view limits = "(*LIMIT_MATCH=1000000)(*LIMIT_RECURSION=4000)";
constexpr std::size_t max_written_out = 8 << 20;

bool is_digit(char character) { return character >= '0' && character <= '9'; }

struct Features {
  bool back_reference = false;
  bool nested_class = false;  // Java reads a union or an intersection where PCRE reads plain characters.
  std::string for_pcre;       // The text, with each \p{...} written out.
};

Features features_of(std::string_view text) {
  Features features;
  bool in_class = false;
  while (!text.empty()) {
    std::string_view token = text.substr(0, 1);
    if (text.starts_with("\\Q")) {
      token = text.substr(0, std::min(text.find("\\E"), text.size()) + 2);
    } else if ((text.starts_with("\\p{") || text.starts_with("\\P{")) &&
               text.find('}') != std::string_view::npos) {
      const std::string ranges = ranges_of_class(text.substr(3, text.find('}') - 3), text[1] == 'P');
      features.for_pcre += in_class ? ranges : '[' + ranges + ']';
      if (features.for_pcre.size() > max_written_out) throw Error("it has too many character classes");
      text.remove_prefix(text.find('}') + 1);
      continue;
    } else if (token == "\\") {
      token = text.substr(0, 2);
      features.back_reference |= is_digit(token.back());
    } else if (in_class) {
      features.nested_class |= token == "[" || text.starts_with("&&");
      in_class = token != "]";
    } else {
      in_class = token == "[";
    }
    features.for_pcre += token;
    text.remove_prefix(token.size());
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
      : pcre_text(text),
        anywhere(fmt::format("{}{}", limits, text), Regex::RE_UTF8),
        whole(fmt::format(R"({}\A(?:{}\E)\z)", limits, text), whole_options) {}

  std::string pcre_text;
  Regex anywhere;
  Regex whole;
};

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  Features features;
  try {
    features = features_of(text_);
  } catch (const Error& error) {
    throw Error("'{}' is not a regular expression: {}", text_, error.what());
  }
  if (features.nested_class) {
    throw Error("'{}' has a character class inside another; list the characters in one class", text_);
  }
  // Poco has room for few groups, so a whole match captures none unless it must.
  const int options = Regex::RE_UTF8 | (features.back_reference ? 0 : Regex::RE_NO_AUTO_CAPTURE);
  try {
    compiled_ = std::make_shared<const Compiled>(features.for_pcre, options);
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
  std::vector<std::string> groups(count_groups(compiled_->pcre_text));
  for (std::size_t group = 0; group < found.size(); ++group) {
    if (found[group].length > 0) groups[group] = name.substr(found[group].offset, found[group].length);
  }
  return std::string{name}.replace(found[0].offset, found[0].length, expand(replacement, groups));
}

void Pattern::check_replacement(const std::string& replacement) const {
  try {
    expand(replacement, std::vector<std::string>(count_groups(compiled_->pcre_text)));
  } catch (const Poco::RegularExpressionException&) {
    throw Error("the regex has too many groups; write (?:...) for those that the replacement does not use");
  }
}

}  // namespace twinlog::mirror
