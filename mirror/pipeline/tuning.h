#pragma once

// What a flow's client keys say about its requests.

#include <optional>
#include <string>

#include "mirror/model/settings.h"

namespace twinlog::mirror {

// The consumer keys that shape a fetch. The memory budget may lower the sizes.
struct FetchTuning {
  std::int32_t min_bytes = 1;
  Duration max_wait{500};
  std::size_t max_bytes = std::size_t{8} << 20;
  std::optional<std::int32_t> partition_bytes;  // By default an equal share, and at least 1 MiB.
  std::string rack;
  Duration replica_lease{300'000};  // After this, the leader is asked again which replica to read.

  static FetchTuning of(const client::SiteSettings& consumer);
};

// Below Kafka's default limit for a batch, and the limit of some services for a request.
inline constexpr std::size_t default_write_bytes = 1'000'000;

// What max.request.size leaves for batches. Empty if it is not stated.
std::optional<std::size_t> stated_request_bytes(const FlowSettings& flow);
// A Produce request with several batches stays within this, and so does a batch of several records that is
// encoded afresh, before compression.
std::size_t write_bytes_of(const FlowSettings& flow);

}  // namespace twinlog::mirror
