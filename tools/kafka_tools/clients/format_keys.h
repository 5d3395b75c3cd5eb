#pragma once

#include <optional>
#include <string>

#include "common/base/error.h"
#include "common/config/values.h"
#include "tools/kafka_tools/admin/option_values.h"

namespace twinlog::mirror::pipes {

// The settings of --property. Reading one removes it, so those left over had no effect.
struct FormatKeys {
  admin::Pairs unread;

  std::optional<std::string> text(const std::string& key) {
    const auto node = unread.extract(key);
    return node ? std::optional{node.mapped()} : std::nullopt;
  }
  bool flag(const std::string& key, bool fallback = false) {
    const std::optional<std::string> stated = text(key);
    const std::optional<bool> truth = stated ? properties::parse_boolean(*stated) : fallback;
    if (!truth) throw Error("the property {} is true or false", key);
    return *truth;
  }
};

}  // namespace twinlog::mirror::pipes
