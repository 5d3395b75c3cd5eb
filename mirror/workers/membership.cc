#include "mirror/workers/membership.h"

#include <algorithm>

#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/leave_group.h"
#include "common/protocol/messages/sync_group.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

const std::string protocol_type = "twinlog";
// A member's metadata and its assignment are each one byte: 1 for "is active" and "be active".
const std::string protocol_name = "one-active-1";

Bytes flag(bool set) { return Bytes{std::string(1, set ? '\1' : '\0')}; }

std::vector<protocol::SyncGroupRequest::Assignment> assign(
    const std::vector<protocol::JoinGroupResponse::Member>& members) {
  auto chosen = std::ranges::find(members, flag(true), &protocol::JoinGroupResponse::Member::metadata);
  if (chosen == members.end()) chosen = members.begin();
  std::vector<protocol::SyncGroupRequest::Assignment> assignments;
  assignments.reserve(members.size());
  for (const auto& member : members) assignments.push_back({member.member_id, flag(&member == &*chosen)});
  return assignments;
}

}  // namespace

Membership::Membership(FlowContext& flow, std::function<void(bool)> on_change)
    : flow_(&flow), on_change_(std::move(on_change)) {}

Membership::~Membership() {
  if (connection_) connection_->close();
}

std::optional<std::string> Membership::instance_id() const {
  if (!is_static_ || !instance_ || instance_->text().empty()) return std::nullopt;
  return instance_->text();
}

void Membership::set_active(bool active) {
  active_ = active;
  on_change_(active);
}

Task<> Membership::connect() {
  if (connection_ && connection_->is_open()) co_return;
  client::Cluster& target = flow_->target_admin;
  const std::vector<std::string> no_topics;
  co_await target.describe(no_topics);
  if (!instance_) instance_.emplace(target.id() + '/' + flow_->settings.group_id);
  target.forget_coordinator(flow_->settings.group_id);
  const BrokerId coordinator = co_await target.coordinator_of(flow_->settings.group_id);
  connection_ = co_await target.connect(coordinator);
}

Task<bool> Membership::keep() {
  const FlowSettings& flow = flow_->settings;
  co_await connect();
  ErrorCode error = ErrorCode::rebalance_in_progress;
  if (generation_) error = co_await heartbeat();
  if (error == ErrorCode::rebalance_in_progress || error == ErrorCode::illegal_generation)
    error = co_await join();

  switch (error) {
    case ErrorCode::none: co_return true;
    case ErrorCode::fenced_instance_id:
      // Another host has our name, as containers may.
      is_static_ = false;
      set_active(false);
      [[fallthrough]];
    case ErrorCode::unknown_member_id:
      // We were silent for too long, so another worker may have moved the flow on.
      if (!member_id_.empty() && active_) set_active(false);
      member_id_.clear();
      generation_.reset();
      co_return false;
    case ErrorCode::member_id_required:
    case ErrorCode::rebalance_in_progress:
    case ErrorCode::illegal_generation: co_return false;
    case ErrorCode::inconsistent_group_protocol:
      if (active_) set_active(false);
      throw Error(
          "MirrorMaker 2 is live on this flow (group {} on {} has members that are not Twinlog); nothing is "
          "copied until it stops",
          flow.group_id, flow.target_alias);
    default:
      connection_->close();
      throw client::Refusal(error, fmt::format("joining group {} on {}", flow.group_id, flow.target_alias));
  }
}

Task<ErrorCode> Membership::heartbeat() {
  const protocol::HeartbeatRequest request{flow_->settings.group_id, generation_.value_or(-1), member_id_,
                                           instance_id()};
  const auto response = co_await connection_->call(request);
  co_return response.error_code;
}

Task<ErrorCode> Membership::join() {
  const FlowSettings& flow = flow_->settings;
  generation_.reset();
  const auto timeout_ms = static_cast<std::int32_t>(flow.session_timeout.count());
  const client::CallOptions waits_for_others{.broker_wait = flow.session_timeout};
  const protocol::JoinGroupRequest request{.group_id = flow.group_id,
                                           .session_timeout_ms = timeout_ms,
                                           .rebalance_timeout_ms = timeout_ms,
                                           .member_id = member_id_,
                                           .group_instance_id = instance_id(),
                                           .protocol_type = protocol_type,
                                           .protocols = {{protocol_name, flag(active_)}}};
  const auto joined = co_await connection_->call(request, waits_for_others);
  if (joined.error_code == ErrorCode::none || joined.error_code == ErrorCode::member_id_required)
    member_id_ = joined.member_id;
  if (joined.error_code != ErrorCode::none) co_return joined.error_code;

  protocol::SyncGroupRequest sync{flow.group_id, joined.generation_id, member_id_,
                                  instance_id(), protocol_type,        protocol_name};
  if (!joined.skip_assignment) sync.assignments = assign(joined.members);
  const auto synced = co_await connection_->call(sync, waits_for_others);
  if (synced.error_code != ErrorCode::none) co_return synced.error_code;
  generation_ = joined.generation_id;
  set_active(synced.assignment == flag(true));
  co_return ErrorCode::none;
}

Task<> Membership::leave() {
  if (!connection_ || (member_id_.empty() && !instance_id())) co_return;
  // Our own connection may be held by a join that waits for others.
  client::Cluster& target = flow_->target_admin;
  const BrokerId coordinator = co_await target.coordinator_of(flow_->settings.group_id);
  const auto connection = co_await target.broker(coordinator);
  const protocol::LeaveGroupRequest request{
      flow_->settings.group_id, member_id_, {{member_id_, instance_id()}}};
  co_await connection->call(request);
}

}  // namespace twinlog::mirror
