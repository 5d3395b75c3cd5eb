#include "engine/api/client_quota_manager.h"

#include <algorithm>
#include <array>

namespace twinlog::engine {

// Kafka measures over this many windows at least.
std::chrono::seconds ClientQuotaManager::burst_time() const {
  return std::chrono::seconds{std::int64_t{std::max(config_->window_count - 1, 1)} * config_->window_seconds};
}

// In Kafka's order: by the user first, and a name before the default before none.
std::optional<ClientQuotaManager::Quota> ClientQuotaManager::find(const std::string& user,
                                                                  const std::string& client_id,
                                                                  QuotaType type) const {
  using Parts = std::array<std::optional<std::string>, 3>;
  constexpr double microseconds_of_a_percent = 10'000;
  constexpr double highest_rate = 1e12;
  constexpr std::size_t longest_name = 255;  // A client chooses its id, so its size must not count.
  for (const auto& user_part : Parts{user, "", std::nullopt}) {
    for (const auto& client_part : Parts{client_id, "", std::nullopt}) {
      const auto entity = quotas_->find({user_part, client_part});
      if (entity == quotas_->end() || !entity->second.contains(type)) continue;
      const double rate =
          entity->second.at(type) * (type == QuotaType::request ? microseconds_of_a_percent : 1);
      Quota quota{.per_second = static_cast<std::int64_t>(std::clamp(rate, 1.0, highest_rate))};
      if (user_part) quota.shared_by.user = user;
      if (client_part) quota.shared_by.client_id = client_id.substr(0, longest_name);
      return quota;
    }
  }
  return std::nullopt;
}

std::int64_t ClientQuotaManager::burst(const std::string& user, const std::string& client_id,
                                       QuotaType type) const {
  const std::optional<Quota> quota = find(user, client_id, type);
  return quota ? quota->per_second * burst_time().count() : std::numeric_limits<std::int64_t>::max();
}

Duration ClientQuotaManager::record(const std::string& user, const std::string& client_id, QuotaType type,
                                    std::int64_t amount, Instant now) {
  constexpr Duration longest_debt = std::chrono::days{1};
  const std::optional<Quota> quota = find(user, client_id, type);
  if (!quota) return {};
  if (now >= next_pruning_) {
    std::erase_if(accounts_, [&](const auto& entry) { return entry.second.due() <= now - burst_time(); });
    next_pruning_ = now + burst_time();
  }
  std::pair key{quota->shared_by, type};
  if (accounts_.size() >= max_accounts && !accounts_.contains(key)) key.first = {};
  Throttle& account = accounts_.try_emplace(key, burst_time()).first->second;
  account.restart_at_rate(quota->per_second);
  if (account.due() < now + longest_debt) account.charge(static_cast<std::size_t>(amount), now);
  const Duration longest =
      type == QuotaType::request ? std::chrono::seconds{config_->window_seconds} : longest_debt;
  return std::min(std::chrono::floor<Duration>(std::max(account.due(), now) - now), longest);
}

}  // namespace twinlog::engine
