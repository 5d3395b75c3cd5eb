#pragma once

#include <string>

#include "common/base/address.h"

namespace twinlog {

// A broker's internal topic that has fewer replicas than it could.
struct LowReplicationTopic {
  static constexpr std::size_t enough_replicas = 3;

  std::string name;
  std::size_t replicas = 0;  // Of the partition with the fewest.
  std::size_t possible = 0;
};

// The danger, and the command that cures it.
std::string describe(const LowReplicationTopic& topic, const Address& broker);

}  // namespace twinlog
