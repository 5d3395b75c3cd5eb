#include "common/base/repeats.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace twinlog::log {

Repeats::Count* Repeats::count_of(const std::string& subject) {
  return counts_.size() < most_subjects || counts_.contains(subject) ? &counts_[subject] : nullptr;
}

bool Repeats::admits(const std::string& message) {
  Count* count = count_of(message);
  if (count == nullptr || ++count->shown <= shown_in_a_period) return true;
  hold_back(message, message);
  return false;
}

void Repeats::hold_back(const std::string& subject, const std::string& message) {
  if (Count* count = count_of(subject)) *count = {message, count->shown, count->held_back + 1};
}

std::vector<std::string> Repeats::summaries(Instant now) {
  if (now < period_ends_) return {};
  if (std::exchange(period_ends_, now + period) == Instant{}) return {};
  std::vector<Count> repeated;
  for (auto& [subject, count] : std::exchange(counts_, {})) {
    if (count.held_back > 0) repeated.push_back(std::move(count));
  }
  std::ranges::sort(repeated, std::greater{}, &Count::held_back);
  std::vector<std::string> lines;
  for (const Count& count : repeated) {
    if (lines.size() == most_summaries) {
      lines.push_back(fmt::format("other faults that repeated: {}", repeated.size() - most_summaries));
      break;
    }
    lines.push_back(
        fmt::format("{} (repeats in {} minutes: {})", count.message, period.count(), count.held_back));
  }
  return lines;
}

}  // namespace twinlog::log
