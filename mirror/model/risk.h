#pragma once

#include <string>
#include <string_view>

namespace twinlog::mirror {

// A way in which the target differs from the source, or would after a failover.
struct Risk {
  // The kind for something that could not be looked at. It makes the verdict unknown.
  static constexpr std::string_view not_checked = "not checked";

  std::string_view kind;  // A literal.
  std::string name;       // Of the topic, partition, group or principal.
  std::string detail;
  std::string cure;

  [[nodiscard]] std::string sentence() const { return name + ": " + detail + "; " + cure; }
};

}  // namespace twinlog::mirror
