#include <charconv>
#include <cmath>
#include <map>

#include "common/config/values.h"

namespace twinlog::properties {
namespace {

using Units = std::map<std::string, double, std::less<>>;

std::optional<std::int64_t> parse_quantity(std::string_view text, const Units& units, double most) {
  text = trim(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = units.find(lower_case(trim({rest, text.end()})));
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  const double value = number * unit->second;
  return value >= 0 && value <= most ? std::optional<std::int64_t>{std::llround(value)} : std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const Units units{{"ms", 1},     {"", 1e3},     {"s", 1e3},     {"m", 60e3},
                    {"min", 60e3}, {"h", 3600e3}, {"d", 86'400e3}};
  const auto milliseconds = parse_quantity(text, units, 3653 * units.at("d"));
  return milliseconds ? std::optional{Duration{*milliseconds}} : std::nullopt;
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  if (text.ends_with("/s")) text.remove_suffix(2);
  const Units units{{"", 1},    {"b", 1},    {"k", 1e3}, {"kb", 1e3},
                    {"m", 1e6}, {"mb", 1e6}, {"g", 1e9}, {"gb", 1e9}};
  return parse_quantity(text, units, 1e18);
}

}  // namespace twinlog::properties
