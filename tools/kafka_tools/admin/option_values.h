#pragma once

// The small languages inside the options of Kafka's tools. Each function throws Error that names the option.
// None quotes a setting, which may be a secret.

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/config/properties.h"

namespace twinlog::mirror::admin {

using Pairs = std::map<std::string, std::string>;
using Assignment = std::vector<std::vector<BrokerId>>;  // Each partition's replicas.

inline constexpr std::int64_t max_int32 = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t max_count = std::int64_t{1} << 61;  // Two of these add up without overflow.

std::int64_t parse_number(std::string_view text, std::string_view option, std::int64_t lowest,
                          std::int64_t highest = max_count);

// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

// Items of the form KEY=VALUE. Values keep their blanks. Of repeated keys the last wins.
Pairs parse_pairs(const std::vector<std::string>& items, std::string_view option);
// --add-config: "a=1,b=[x,y]".
Pairs parse_config_list(std::string_view text);
// --replica-assignment: "1:2,2:3".
Assignment parse_assignment(std::string_view text);
// --by-duration: "P1DT2H30M15.5S", or Twinlog's own "15m".
Duration parse_period(std::string_view text);

// Both read a properties file, and name it and the line in an Error.
std::vector<properties::Entry> load_entries(const std::string& path);
Pairs load_pairs(const std::string& path);

}  // namespace twinlog::mirror::admin
