#pragma once

// The text of a value, read as Kafka's configuration types read it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinlog::properties {

// Blanks include the invisible characters that come with text pasted from a web page.
bool starts_with_blank(std::string_view text);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// "true" or "false", in any case.
std::optional<bool> parse_boolean(std::string_view text);
// Decimal, with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);
// Splits at every comma and trims. Empty and repeated items are dropped.
std::vector<std::string> parse_list(std::string_view text);

}  // namespace twinlog::properties
