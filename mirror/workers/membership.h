#pragma once

#include <functional>
#include <optional>

#include "common/protocol/messages/join_group.h"
#include "mirror/state/flow_context.h"
#include "mirror/workers/instance_name.h"

namespace twinlog::mirror {

// This worker's place in the flow's group on the target. It is MirrorMaker 2's group under another
// protocol type, so the two never run at once. One member is active and the rest stand by.
// A member stays active while the coordinator is away.
class Membership {
 public:
  // `on_change` is told whenever the group has formed, and whether this member is active.
  Membership(FlowContext& flow, std::function<void(bool active)> on_change);
  ~Membership();
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  // A Job: joins if need be, and otherwise sends a heartbeat.
  Task<bool> keep();
  // Hands the flow over at once, instead of after the session timeout.
  Task<> leave();

 private:
  Task<> connect();
  Task<protocol::ErrorCode> join();
  Task<protocol::ErrorCode> heartbeat();
  void set_active(bool active);
  [[nodiscard]] std::optional<std::string> instance_id() const;

  FlowContext* flow_;
  std::function<void(bool)> on_change_;
  std::optional<InstanceName> instance_;
  bool is_static_ = true;
  std::shared_ptr<client::Connection> connection_;
  std::string member_id_;
  std::optional<std::int32_t> generation_;  // Set while the group is formed.
  bool active_ = false;
};

}  // namespace twinlog::mirror
