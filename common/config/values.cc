#include "common/config/values.h"

#include <Poco/String.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

namespace twinlog::properties {
namespace {

// The last three are the no-break space, the zero-width space and the byte-order mark.
constexpr std::array<std::string_view, 8> blanks = {" ",  "\t",     "\f",     "\r",
                                                    "\n", "\u00a0", "\u200b", "\ufeff"};

std::size_t leading_blank_size(std::string_view text) {
  const auto* found = std::ranges::find_if(blanks, [&](auto blank) { return text.starts_with(blank); });
  return found == blanks.end() ? 0 : found->size();
}

std::size_t trailing_blank_size(std::string_view text) {
  const auto* found = std::ranges::find_if(blanks, [&](auto blank) { return text.ends_with(blank); });
  return found == blanks.end() ? 0 : found->size();
}

}  // namespace

bool starts_with_blank(std::string_view text) { return leading_blank_size(text) > 0; }

std::string_view trim(std::string_view text) {
  while (const std::size_t size = leading_blank_size(text)) text.remove_prefix(size);
  while (const std::size_t size = trailing_blank_size(text)) text.remove_suffix(size);
  return text;
}

std::string lower_case(std::string_view text) { return Poco::toLower(std::string{text}); }

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> items;
  std::set<std::string_view> seen;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find(','), text.size());
    const std::string_view item = trim(text.substr(0, size));
    if (!item.empty() && seen.insert(item).second) items.emplace_back(item);
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return items;
}

}  // namespace twinlog::properties
