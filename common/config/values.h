#pragma once

// The text of a value, read as Kafka's configuration types read it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"

namespace twinlog::properties {

// Blanks include the invisible characters that come with text pasted from a web page.
bool starts_with_blank(std::string_view text);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// "true" or "false", in any case.
std::optional<bool> parse_boolean(std::string_view text);
// Decimal, with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);
// A number with the unit ms, s, m, h or d, such as "1.5s". Without a unit it is seconds. At most ten years.
std::optional<Duration> parse_duration(std::string_view text);
// A number of bytes, with K, M or G for powers of 1,000, and perhaps "B" and "/s".
std::optional<std::int64_t> parse_bytes(std::string_view text);

// Splits at every comma and trims. Empty and repeated items are dropped.
std::vector<std::string> parse_list(std::string_view text);

}  // namespace twinlog::properties
