#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/clock.h"

namespace twinlog::log {

// Counts the lines that the log holds back, and sums them up now and then. Does no I/O and reads no clock.
class Repeats {
 public:
  static constexpr std::chrono::minutes period{5};
  static constexpr std::int64_t shown_in_a_period = 3;
  static constexpr std::size_t most_summaries = 20;
  static constexpr std::size_t most_subjects = 20'000;

  // Whether to write a line that may have come before.
  bool admits(const std::string& message);
  void hold_back(const std::string& subject, const std::string& message);
  void forget(const std::string& subject) { counts_.erase(subject); }
  // Empty until a period has passed. The commonest come first.
  std::vector<std::string> summaries(Instant now);

 private:
  struct Count {
    std::string message;
    std::int64_t shown = 0;
    std::int64_t held_back = 0;
  };

  Count* count_of(const std::string& subject);

  std::unordered_map<std::string, Count> counts_;
  Instant period_ends_;
};

}  // namespace twinlog::log
