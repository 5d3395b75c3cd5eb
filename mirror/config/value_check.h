#pragma once

// What makes a value right for its key, and how the less plain types are read.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mirror/config/keys.h"

namespace twinlog::mirror {

// Why `value` cannot be used, with the cure; nothing if it can. Quotes it only if `may_quote`.
std::optional<std::string> find_fault(const Type& type, const std::string& value, bool may_quote);

// Likely mistakes in a list of regexes that compiles, each with its cure.
std::vector<std::string> doubts_about_patterns(const std::string& value, bool for_topics);

// Splits a list of regexes into patterns that each compile alone. MirrorMaker 2 joins the items with "|",
// so a comma inside brackets separates alternatives, and a leading (?i) reaches the items after it.
std::vector<std::string> parse_patterns(std::string_view value);

// "Filter", from "org.apache.kafka.connect.transforms.Filter".
std::string simple_class_name(std::string_view name);
// "a, b or c".
std::string join(const std::vector<std::string>& items, std::string_view last_separator = ", ");

bool is_topic_name(std::string_view name);

}  // namespace twinlog::mirror
