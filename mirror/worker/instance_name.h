#pragma once

#include <string>

namespace twinlog::mirror {

// A name for this process that no other live one on the host has for the same `purpose`, and that the
// next one gets again after a crash. Held until destroyed.
class InstanceName {
 public:
  explicit InstanceName(const std::string& purpose);
  ~InstanceName();
  InstanceName(const InstanceName&) = delete;
  InstanceName& operator=(const InstanceName&) = delete;

  // Empty if the host allows no such lock.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  int socket_;
  std::string text_;
};

}  // namespace twinlog::mirror
