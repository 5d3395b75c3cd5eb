#include "tools/kafka_tools/admin/option_values.h"

#include <algorithm>
#include <set>

#include "common/config/properties.h"
#include "common/config/values.h"
#include "mirror/model/pattern.h"

namespace twinlog::mirror::admin {

using properties::trim;

std::int64_t parse_number(std::string_view text, std::string_view option, std::int64_t lowest,
                          std::int64_t highest) {
  const std::optional<std::int64_t> number = properties::parse_integer(text);
  if (number && *number >= lowest && *number <= highest) return *number;
  if (highest < max_count) throw Error("{} takes a whole number from {} to {}", option, lowest, highest);
  if (lowest > -max_count) throw Error("{} takes a whole number from {} to 2^61", option, lowest);
  throw Error("{} takes a whole number from -2^61 to 2^61", option);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  parts.push_back(text);
  return parts;
}

Pairs parse_pairs(const std::vector<std::string>& items, std::string_view option) {
  Pairs pairs;
  for (const std::string_view item : items) {
    const std::size_t equals = item.find('=');
    const std::string_view key = trim(item.substr(0, equals));
    if (equals == std::string_view::npos || key.empty()) throw Error("{} takes KEY=VALUE", option);
    pairs[std::string{key}] = item.substr(equals + 1);
  }
  return pairs;
}

Pairs parse_config_list(std::string_view text) {
  const auto malformed = [] {
    return Error(
        "--add-config takes KEY=VALUE,KEY=VALUE; put a value that has commas in brackets: KEY=[A,B]");
  };
  Pairs pairs;
  for (text = trim(text); !text.empty();) {
    const std::size_t equals = text.find_first_of("=,");
    const std::string key{trim(text.substr(0, equals))};
    if (equals == std::string_view::npos || text[equals] != '=' || key.empty()) throw malformed();
    text = trim(text.substr(equals + 1));
    std::size_t end = std::min(text.find(','), text.size());
    if (text.starts_with('[')) {
      const std::size_t close = std::min(text.find("],"), text.size() - 1);
      if (text[close] != ']') throw malformed();
      pairs[key] = text.substr(1, close - 1);
      end = close + 1;
    } else {
      pairs[key] = trim(text.substr(0, end));
    }
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
  if (pairs.empty()) throw malformed();
  return pairs;
}

Assignment parse_assignment(std::string_view text) {
  Assignment assignment;
  for (const std::string_view partition : split(text, ",")) {
    std::vector<BrokerId>& replicas = assignment.emplace_back();
    for (const std::string_view broker : split(partition, ":")) {
      const std::int64_t id =
          parse_number(broker, "each broker in --replica-assignment 1:2,2:3", 0, max_int32);
      replicas.emplace_back(static_cast<std::int32_t>(id));
    }
    if (std::set(replicas.begin(), replicas.end()).size() != replicas.size())
      throw Error("--replica-assignment names a broker twice for partition {}", assignment.size() - 1);
    if (replicas.size() != assignment.front().size())
      throw Error("--replica-assignment must give every partition the same number of replicas");
  }
  return assignment;
}

Duration parse_period(std::string_view text) {
  const auto part = [](std::string_view words) {
    const std::optional<Duration> length = properties::parse_duration(words);
    if (!length)
      throw Error("--by-duration takes a length of time up to ten years, such as PT15M, P1DT2H or 15m");
    return *length;
  };
  std::string rest = properties::lower_case(trim(text));
  if (!Pattern{R"(p(?=.)(\d+d)?(t(?=.)(\d+h)?(\d+m)?(\d+(\.\d+)?s)?)?)"}.matches(rest)) return part(rest);
  std::erase_if(rest, [](char letter) { return letter == 'p' || letter == 't'; });
  Duration total{0};
  while (!rest.empty()) {
    const std::size_t size = rest.find_first_of("dhms") + 1;
    total += part(rest.substr(0, size));
    rest.erase(0, size);
  }
  return total;
}

Pairs load_pairs(const std::string& path) { return properties::to_map(load_entries(path)); }

std::vector<properties::Entry> load_entries(const std::string& path) {
  try {
    return properties::load(path);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::syntax)) throw;
    throw Error("{}:{}: {}", path, fault.line(), fault.what());
  }
}

}  // namespace twinlog::mirror::admin
