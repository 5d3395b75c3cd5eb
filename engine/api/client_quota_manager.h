#pragma once

#include <map>
#include <optional>

#include "common/base/throttle.h"
#include "engine/metadata/metadata_image.h"
#include "engine/settings/broker_config.h"

namespace twinlog::engine {

// Counts what clients use against their quotas on this broker, and says how long to throttle them. Does no
// I/O and reads no clock.
class ClientQuotaManager {
 public:
  // Past this many clients that are in debt at once, further ones share one account.
  static constexpr std::size_t max_accounts = 100'000;

  // Both must outlive this, and may change.
  ClientQuotaManager(const MetadataImage::Quotas& quotas, const QuotaConfig& config)
      : quotas_(&quotas), config_(&config) {}

  // `amount` is in bytes, or for request time in microseconds. Returns the throttle time.
  Duration record(const std::string& user, const std::string& client_id, QuotaType type, std::int64_t amount,
                  Instant now);
  // The most that a client which has been idle can use without being throttled.
  [[nodiscard]] std::int64_t burst(const std::string& user, const std::string& client_id,
                                   QuotaType type) const;

 private:
  struct Quota {
    QuotaEntity shared_by;
    std::int64_t per_second = 0;
  };

  [[nodiscard]] std::optional<Quota> find(const std::string& user, const std::string& client_id,
                                          QuotaType type) const;
  [[nodiscard]] std::chrono::seconds burst_time() const;

  const MetadataImage::Quotas* quotas_;
  const QuotaConfig* config_;
  std::map<std::pair<QuotaEntity, QuotaType>, Throttle> accounts_;
  Instant next_pruning_;
};

}  // namespace twinlog::engine
