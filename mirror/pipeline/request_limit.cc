#include "mirror/pipeline/request_limit.h"

#include <algorithm>
#include <utility>

namespace twinlog::mirror {

std::optional<std::size_t> RequestLimit::bytes(Instant now) const {
  return learnt_ && now - learnt_at_ < memory ? learnt_ : stated_;
}

void RequestLimit::note_response(std::size_t request_bytes) {
  largest_passed_ = std::max(largest_passed_, request_bytes);
  if (suspected_ && *suspected_ <= largest_passed_) suspected_.reset();
}

bool RequestLimit::note_disconnect(std::size_t request_bytes, Instant now) {
  if (request_bytes <= largest_passed_ || !std::exchange(suspected_, request_bytes)) return false;
  const std::size_t lower = std::max(largest_passed_, request_bytes / 2);
  if (const auto present = bytes(now); present && *present <= lower) return false;
  learnt_ = lower;
  learnt_at_ = now;
  return true;
}

}  // namespace twinlog::mirror
