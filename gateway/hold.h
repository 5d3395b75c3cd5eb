#pragma once

#include "mirror/state/gateways.h"

namespace twinlog::gateway {

using mirror::HoldStage;

// Takes a gateway through the stages that a switch orders. Does no I/O and reads no clock.
class Hold {
 public:
  struct Clients {
    bool has_reading_members = false;
    bool has_open_transactions = false;
    bool has_requests_in_flight = false;
  };

  // An empty `hold` lets the clients go on.
  void order(std::optional<mirror::GatewayHold> hold, Instant now);
  // Returns true when the members are to be removed from their groups, and open transactions aborted.
  bool advance(const Clients& clients, Instant now);

  [[nodiscard]] HoldStage stage() const { return stage_; }
  [[nodiscard]] const mirror::GatewayHold& confirmed() const { return confirmed_; }
  [[nodiscard]] bool is_confirmed() const { return confirmed_ == ordered_; }

 private:
  mirror::GatewayHold ordered_;
  mirror::GatewayHold confirmed_;
  HoldStage stage_{};
  Instant deadline_;
  bool has_removed_ = false;
};

}  // namespace twinlog::gateway
