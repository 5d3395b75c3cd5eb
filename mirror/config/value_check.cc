#include "mirror/config/value_check.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "common/base/address.h"
#include "common/base/error.h"
#include "common/config/problem.h"
#include "common/config/values.h"
#include "mirror/model/pattern.h"

namespace twinlog::mirror {
namespace {

using Fault = std::optional<std::string>;

// Whether the "*" at `at` stands where a shell's wildcard would: first, or after a character of a name.
bool is_glob_star(std::string_view pattern, std::size_t at) {
  if (pattern[at] != '*') return false;
  if (at == 0) return true;
  const char before = pattern[at - 1];
  const bool escaped = at >= 2 && pattern[at - 2] == '\\';
  return !escaped &&
         (std::isalnum(static_cast<unsigned char>(before)) != 0 || before == '-' || before == '_');
}

std::string glob_as_regex(std::string_view pattern) {
  std::string regex;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (is_glob_star(pattern, at)) regex += '.';
    regex += pattern[at];
  }
  return regex;
}

// Whether the character is neither in topics' names nor in the syntax of regexes.
bool is_foreign_to_topics(char character) {
  return static_cast<unsigned char>(character) >= 0x80 ||
         std::string_view{" \t;#"}.find(character) != std::string_view::npos;
}

Fault pattern_fault(const std::string& value, bool may_quote) {
  for (const std::string& text : parse_patterns(value)) {
    try {
      static_cast<void>(Pattern{text});
    } catch (const Error& error) {
      if (!may_quote) return "an item is not a regular expression";
      if (!text.starts_with('*')) return error.what();
      return fmt::format("'{}' is a glob, but a regular expression belongs here; write '{}'", text,
                         glob_as_regex(text));
    }
  }
  return std::nullopt;
}

bool is_integer_of(const Type& type, const std::string& value) {
  const std::optional<std::int64_t> number = properties::parse_integer(value);
  return number && *number >= type.min && *number <= type.max;
}

bool is_address_list(const std::string& value) {
  const std::vector<std::string> items = properties::parse_list(value);
  return !items.empty() && std::ranges::all_of(items, [](const std::string& item) {
    const std::optional<Address> address = parse_address(item);
    return address && !address->host.empty() && address->port != 0;
  });
}

bool is_choice_of(const Type& type, const std::string& value) {
  const std::vector<std::string> choices = properties::parse_list(properties::lower_case(type.choices));
  return std::ranges::count(choices, properties::lower_case(value)) > 0;
}

Fault class_fault(const Type& type, const std::string& value, const std::string& shown) {
  const std::vector<std::string> classes = properties::parse_list(type.choices);
  const auto is_named = [&](const std::string& name) {
    return value == name || (name.starts_with("org.apache.kafka.") && value == simple_class_name(name));
  };
  if (std::ranges::any_of(classes, is_named)) return std::nullopt;
  if (classes.front().ends_with("ReplicationPolicy")) {
    return fmt::format(
        "{} is a Java class that Twinlog has no equivalent for; say what it does with keys. To keep names: "
        "replication.policy.class = {}. For another prefix: A->B.source.cluster.alias and "
        "replication.policy.separator. For single topics: A->B.topics.rename = old:new, ... For a rule: a "
        "RegexRouter in A->B.transforms",
        shown, classes.at(1));
  }
  return fmt::format("{} is a Java class that Twinlog has no equivalent for; use {}", shown,
                     join(classes, " or "));
}

std::string describe_integers(const Type& type) {
  if (type.min == type::integer.min) return "a whole number";
  return fmt::format("a whole number from {} to {}", type.min, type.max);
}

}  // namespace

Fault find_fault(const Type& type, const std::string& value, bool may_quote) {
  may_quote = may_quote && !may_hold_secret(value);
  const std::string shown = may_quote ? fmt::format("'{:.200}'", value) : "the value";
  const auto expect = [&](bool holds, std::string_view expected) -> Fault {
    if (holds) return std::nullopt;
    const bool has_comment = value.find(" #") != std::string::npos;
    return fmt::format("{} is not {}{}", shown, expected,
                       has_comment ? "; a comment needs a line of its own" : "");
  };
  switch (type.kind) {
    case Type::Kind::name: return expect(!value.empty(), "a name; give one, or remove the line");
    case Type::Kind::boolean: return expect(properties::parse_boolean(value).has_value(), "true or false");
    case Type::Kind::integer: return expect(is_integer_of(type, value), describe_integers(type));
    case Type::Kind::addresses:
      return expect(is_address_list(value), "a list of host:port, separated by commas");
    case Type::Kind::choice:
      return expect(is_choice_of(type, value), join(properties::parse_list(type.choices), " or "));
    case Type::Kind::java_class: return class_fault(type, value, shown);
    case Type::Kind::patterns: return pattern_fault(value, may_quote);
    default: return std::nullopt;
  }
}

std::vector<std::string> doubts_about_patterns(const std::string& value, bool for_topics) {
  if (may_hold_secret(value))
    return {"another key has become part of this value; remove the backslash before it"};
  std::vector<std::string> doubts;
  for (const std::string& text : parse_patterns(value)) {
    if (const std::string regex = glob_as_regex(text); regex != text) {
      doubts.push_back(fmt::format(
          "'{}' looks like a glob, but in a regular expression * repeats the character before it; write '{}'",
          text, regex));
    } else if (for_topics && std::ranges::any_of(text, is_foreign_to_topics)) {
      doubts.push_back(fmt::format(
          "no topic's name can match '{}'; separate items with commas, and give a comment a line of its own",
          text));
    }
  }
  return doubts;
}

std::vector<std::string> parse_patterns(std::string_view value) {
  std::vector<std::string> patterns;
  std::set<std::string> seen;
  std::string item;
  std::string flags;
  const auto finish_item = [&] {
    const std::string text{properties::trim(item)};
    if (!text.empty() && seen.insert(text).second) patterns.push_back(flags + text);
    if (text.starts_with("(?i)")) flags = "(?i)";
    item.clear();
  };
  int depth = 0;
  bool in_class = false;
  bool in_count = false;
  while (!value.empty()) {
    const char character = value.front();
    const std::string_view token = value.substr(0, character == '\\' ? 2 : 1);
    value.remove_prefix(token.size());
    in_class = character == '[' || (in_class && character != ']');
    in_count = character == '{' || (in_count && character != '}');
    if (!in_class) depth += static_cast<int>(character == '(') - static_cast<int>(character == ')');
    if (character != ',' || in_count) {
      item += token;
    } else if (depth > 0 || in_class) {
      item.resize(item.find_last_not_of(" \t") + 1);
      item += '|';
      value = properties::trim(value);
    } else {
      finish_item();
    }
  }
  finish_item();
  return patterns;
}

std::string simple_class_name(std::string_view name) { return std::string{name.substr(name.rfind('.') + 1)}; }

std::string join(const std::vector<std::string>& items, std::string_view last_separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != &items.front()) text += &item == &items.back() ? last_separator : ", ";
    text += item;
  }
  return text;
}

bool is_topic_name(std::string_view name) {
  constexpr std::size_t longest = 249;
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !name.empty() && name.size() <= longest && name != "." && name != ".." &&
         name.find_first_not_of(letters) == std::string_view::npos;
}

}  // namespace twinlog::mirror
