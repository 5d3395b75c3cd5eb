#pragma once

#include "gateway/context.h"
#include "mirror/switches/switch_watch.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::gateway {

// Learns the era and the switches' holds from the flow's state. Both sites store the era, so that a gateway
// can start with either. The highest counts.
class EraFollower {
 public:
  EraFollower(Context& context, mirror::FlowContext& flow);

  // Jobs.
  Task<bool> follow_target();
  Task<bool> follow_source();
  Task<bool> end_abandoned_switch();
  // Finds topics that were made anew.
  Task<bool> check_topics();

  [[nodiscard]] bool has_loaded_target() const { return target_.is_loaded; }
  // Why there is no era, with the cure.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  struct Copy {
    mirror::StateStore& store;
    mirror::InternalTopic topic;
    bool is_loaded = false;
    bool was_tried = false;
  };

  Task<> read(Copy& copy);
  void choose_era();
  void renew_lease(const Copy& copy, Instant read_at);
  void begin_era(const mirror::GatewayEra& era, const mirror::Gateways& stored);
  void follow_hold();
  Task<> store_era(Copy& copy, const Copy& other);
  [[nodiscard]] bool is_partly_promoted() const;

  Context* context_;
  mirror::FlowContext* flow_;
  mirror::StateStore source_store_;
  Copy source_;
  Copy target_;
  Offset chosen_at_;  // In the target's state.
  mirror::SwitchWatch switches_;
  std::string failure_;
  Instant switch_seen_;  // When one was last under way.
  bool is_opening_ = false;
};

}  // namespace twinlog::gateway
