#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <memory>
#include <string>
#include "common/base/clock.h"
#include "common/base/ids.h"

namespace twinlog::records {

struct Header {
  std::string_view key;
  std::optional<std::string_view> value;

  friend bool operator==(const Header&, const Header&) = default;
};

// One record. It borrows its bytes from whoever filled it in.
struct Record {
  Offset offset;
  Timestamp timestamp = no_timestamp;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  std::vector<Header> headers;
  std::shared_ptr<const std::string> edited;  // Holds the key and the value, if they were changed.

  // The value of the last header with that key.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const {
    for (auto each = headers.rbegin(); each != headers.rend(); ++each) {
      if (each->key == name) return each->value;
    }
    return std::nullopt;
  }
};

}  // namespace twinlog::records
