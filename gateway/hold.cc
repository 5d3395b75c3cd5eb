#include "gateway/hold.h"

namespace twinlog::gateway {
namespace {

// A classic member hears of it at its next heartbeat, which is 3 s away by default.
constexpr Duration time_to_revoke{4500};
constexpr Duration time_to_commit{500};
constexpr Duration time_to_remove{1000};

}  // namespace

void Hold::order(std::optional<mirror::GatewayHold> hold, Instant now) {
  const mirror::GatewayHold wanted = hold.value_or(mirror::GatewayHold{});
  if (std::exchange(ordered_, wanted) == wanted) return;
  has_removed_ = false;
  const bool was_holding_all = stage_ == HoldStage::all;
  stage_ = wanted.stage == HoldStage::all && !was_holding_all ? HoldStage::transactions : wanted.stage;
  deadline_ = now + (stage_ == HoldStage::readers ? time_to_revoke : time_to_commit);
}

bool Hold::advance(const Clients& clients, Instant now) {
  const bool is_late = now >= deadline_;
  if (stage_ == HoldStage::transactions && (is_late || !clients.has_open_transactions))
    stage_ = HoldStage::all;
  if (stage_ == HoldStage::all && !has_removed_) {
    // However long that takes, since a write that is in flight may still land.
    has_removed_ = !clients.has_requests_in_flight;
    if (has_removed_) deadline_ = now + time_to_remove;
    return has_removed_;
  }
  const bool waits = (stage_ == HoldStage::readers && clients.has_reading_members) ||
                     (stage_ == HoldStage::all && clients.has_requests_in_flight);
  if (stage_ == ordered_.stage && (is_late || !waits)) confirmed_ = ordered_;
  return false;
}

}  // namespace twinlog::gateway
