#include "console/access/attempts.h"

#include <algorithm>

namespace twinlog::console {
namespace {

std::string user_key(const std::string& user) { return "user " + user.substr(0, 100); }

}  // namespace

Duration Attempts::wait_of(const std::string& key, int free, Instant now) const {
  constexpr Duration first_wait{2000};
  const auto found = failures_.find(key);
  if (found == failures_.end()) return failures_.size() < most_remembered ? Duration{0} : longest_wait;
  const auto [count, last] = found->second;
  if (count < free) return Duration{0};
  const Duration wait = std::min(first_wait * (1 << std::min(count - free, 10)), longest_wait);
  return std::max(std::chrono::ceil<Duration>(last + wait - now), Duration{0});
}

Duration Attempts::begin(const std::string& address, const std::string& user, Instant now) {
  std::erase_if(failures_, [&](const auto& entry) { return now - entry.second.last > remembered; });
  const Duration wait =
      std::max(wait_of(address, free_from_an_address, now), wait_of(user_key(user), free_for_a_user, now));
  if (wait > Duration{0}) return wait;
  for (const std::string& key : {address, user_key(user)}) failures_[key] = {failures_[key].count + 1, now};
  return wait;
}

void Attempts::succeeded(const std::string& address, const std::string& user) {
  failures_.erase(address);
  failures_.erase(user_key(user));
}

}  // namespace twinlog::console
