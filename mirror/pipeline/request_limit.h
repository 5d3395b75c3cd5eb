#pragma once

#include <cstddef>
#include <optional>

#include "common/base/clock.h"

namespace twinlog::mirror {

// How many bytes of batches a Produce request may hold, as stated or as the target has shown. Some services
// close the connection on a larger request, and give no reason. Does no I/O and reads no clock.
class RequestLimit {
 public:
  // Two outages may look like a limit, so what was learnt is tried anew after this.
  static constexpr Duration memory = std::chrono::hours{1};
  static constexpr std::size_t least_learnt = 64 << 10;

  explicit RequestLimit(std::optional<std::size_t> stated) : stated_(stated) {}

  // A larger batch is sent in parts, unless it is one record. Empty if no limit is known.
  [[nodiscard]] std::optional<std::size_t> bytes(Instant now) const;

  void note_response(std::size_t request_bytes);
  // A connection has ended, and this was its largest request without a response. Returns whether the limit
  // fell.
  bool note_disconnect(std::size_t request_bytes, Instant now);

 private:
  std::optional<std::size_t> stated_;
  std::optional<std::size_t> learnt_;
  Instant learnt_at_;
  std::size_t largest_passed_ = least_learnt;
  std::optional<std::size_t> suspected_;  // The size that was under way at the last disconnect.
};

}  // namespace twinlog::mirror
