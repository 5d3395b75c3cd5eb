#pragma once

#include <map>
#include <string>

#include "common/base/clock.h"

namespace twinlog::console {

// Slows down the guessing of passwords, from one address and for one user. Reads no clock.
class Attempts {
 public:
  static constexpr int free_from_an_address = 5;
  static constexpr int free_for_a_user = 20;  // Higher, since anybody can use these up.
  static constexpr Duration longest_wait{60'000};
  static constexpr std::chrono::minutes remembered{15};
  static constexpr std::size_t most_remembered = 20'000;

  // How long the caller must wait first. If that is zero, the attempt counts as failed until succeeded().
  Duration begin(const std::string& address, const std::string& user, Instant now);
  void succeeded(const std::string& address, const std::string& user);

 private:
  struct Failures {
    int count = 0;
    Instant last;
  };

  [[nodiscard]] Duration wait_of(const std::string& key, int free, Instant now) const;

  std::map<std::string, Failures> failures_;
};

}  // namespace twinlog::console
