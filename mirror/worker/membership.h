#pragma once

#include <functional>
#include <optional>

#include "common/client/cluster.h"
#include "common/protocol/messages/join_group.h"
#include "mirror/model/settings.h"
#include "mirror/worker/claim_rules.h"
#include "mirror/worker/instance_name.h"

namespace twinlog::mirror {

// This worker's place in a group on the flow's target, which shares the slots out among its members.
// The view stands while the coordinator is away.
class Membership {
 public:
  enum class GroupAccess : std::uint8_t {
    unknown,
    clear,       // No other program has the group, or the coordinator cannot be asked.
    barred,      // MirrorMaker 2 has the group.
    name_taken,  // A worker on another host has our name, as containers may. For good.
  };

  // `suffix` is added to the worker's name. `held` gives the slots that this worker would like to keep.
  Membership(const FlowSettings& flow, std::string group, std::string suffix, std::function<Slots()> held);

  // A Job: joins if need be, and otherwise sends a heartbeat.
  Task<bool> keep();
  // Lets the others regroup at once, instead of after the session timeout.
  Task<> leave();

  [[nodiscard]] GroupAccess access() const;
  [[nodiscard]] const std::optional<GroupView>& view() const { return view_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  Task<> connect();
  Task<protocol::ErrorCode> look_at_group();
  Task<protocol::ErrorCode> join();
  Task<protocol::ErrorCode> heartbeat();
  bool handle_error(protocol::ErrorCode error);

  const FlowSettings* flow_;
  std::string group_;
  std::string suffix_;
  std::function<Slots()> held_;
  client::Cluster site_;
  std::optional<InstanceName> instance_;
  std::string name_;
  Instant named_;
  GroupAccess access_ = GroupAccess::unknown;
  BrokerId coordinator_;
  std::shared_ptr<client::Connection> connection_;
  std::string member_id_;
  std::optional<std::int32_t> generation_;  // Set while the group is formed.
  std::optional<GroupView> view_;
};

// For a name that no other worker has.
std::string random_suffix();

}  // namespace twinlog::mirror
