#include "mirror/worker/membership.h"

#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/leave_group.h"
#include "common/protocol/messages/sync_group.h"
#include "mirror/worker/slot_assignor.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

const std::string protocol_type = "twinlog";
const std::string protocol_name = "slots-1";
constexpr protocol::Format metadata_format{.version = 1, .flexible = true};
// A coordinator that is away must not keep a lone worker from starting.
constexpr Duration coordinator_timeout{5000};

// A member sends its name and the slots that it holds, and gets all names and the slots that it is to hold.
struct SlotsMetadata {
  std::vector<std::string> names;
  std::vector<Slot> slots;

  static void fields(auto& m, auto& field) { protocol::each(field, m.names, m.slots); }
};

Bytes encode_metadata(const std::vector<std::string>& names, const Slots& slots) {
  return Bytes{protocol::encode(SlotsMetadata{names, {slots.begin(), slots.end()}}, metadata_format)};
}

std::vector<protocol::SyncGroupRequest::Assignment> assign(
    const std::vector<protocol::JoinGroupResponse::Member>& members) {
  std::vector<std::string> names;
  std::vector<Slots> held;
  for (const auto& member : members) {
    const auto metadata = protocol::decode<SlotsMetadata>(member.metadata, metadata_format);
    names.insert(names.end(), metadata.names.begin(), metadata.names.end());
    held.emplace_back(metadata.slots.begin(), metadata.slots.end());
  }
  std::vector<protocol::SyncGroupRequest::Assignment> assignments;
  for (const Slots& share : assign_slots(held)) {
    assignments.push_back({members[assignments.size()].member_id, encode_metadata(names, share)});
  }
  return assignments;
}

// A connection that was dropped silently must be replaced before the session runs out.
client::SiteSettings with_short_timeout(client::SiteSettings site, Duration session_timeout) {
  site.request_timeout = std::min(site.request_timeout, session_timeout / 3);
  return site;
}

}  // namespace

std::string random_suffix() { return fmt::format("-{:x}", random_incarnation().value); }

Membership::Membership(const FlowSettings& flow, std::string group, std::string suffix,
                       std::function<Slots()> held)
    : flow_(&flow),
      group_(std::move(group)),
      suffix_(std::move(suffix)),
      held_(std::move(held)),
      site_(with_short_timeout(flow.target_admin, flow.session_timeout)) {}

Membership::GroupAccess Membership::access() const {
  const bool has_waited =
      access_ == GroupAccess::unknown && instance_ && steady_now() - named_ > coordinator_timeout;
  return has_waited ? GroupAccess::clear : access_;
}

Task<> Membership::connect() {
  if (connection_ && connection_->is_open()) {
    // A coordinator that was replaced unawares would go on responding.
    const BrokerId now = co_await site_.coordinator_of(group_);
    if (now == coordinator_) co_return;
    connection_->close("the group has another coordinator");
  }
  co_await site_.describe_brokers();
  if (!instance_) {
    instance_.emplace(site_.id() + '/' + group_);
    name_ = instance_->text().empty() ? "twinlog" + random_suffix() : instance_->text() + suffix_;
    named_ = steady_now();
  }
  site_.forget_coordinator(group_);
  coordinator_ = co_await site_.coordinator_of(group_);
  connection_ = co_await site_.connect(coordinator_);
}

Task<bool> Membership::keep() {
  if (access_ == GroupAccess::name_taken) co_return true;
  co_await connect();
  ErrorCode error = ErrorCode::none;
  if (access_ != GroupAccess::clear) error = co_await look_at_group();
  if (error != ErrorCode::none) co_return handle_error(error);
  if (generation_) error = co_await heartbeat();
  if (!generation_ || error == ErrorCode::rebalance_in_progress || error == ErrorCode::illegal_generation)
    error = co_await join();
  co_return handle_error(error);
}

bool Membership::handle_error(ErrorCode error) {
  switch (error) {
    case ErrorCode::none: return true;
    case ErrorCode::fenced_instance_id: access_ = GroupAccess::name_taken; return true;
    case ErrorCode::unknown_member_id:
      member_id_.clear();
      generation_.reset();
      return false;
    case ErrorCode::member_id_required:
    case ErrorCode::rebalance_in_progress:
    case ErrorCode::illegal_generation: return false;
    case ErrorCode::inconsistent_group_protocol:
      access_ = GroupAccess::barred;
      view_.reset();
      throw Error(
          "MirrorMaker 2 is live on this flow (group {} on {} has members that are not Twinlog); nothing is "
          "copied until it stops",
          group_, flow_->target_alias);
    default:
      connection_->close();
      throw client::kafka_error(error, fmt::format("joining group {} on {}", group_, flow_->target_alias));
  }
}

// A join would tell too, but only after the broker's delay for new groups.
Task<ErrorCode> Membership::look_at_group() {
  const protocol::DescribeGroupsRequest request{.groups = {group_}};
  const auto response = co_await connection_->call(request);
  for (const auto& group : response.groups) {
    if (group.error_code != ErrorCode::none && group.error_code != ErrorCode::group_id_not_found)
      co_return group.error_code;
    if (!group.members.empty() && group.protocol_type != protocol_type)
      co_return ErrorCode::inconsistent_group_protocol;
  }
  access_ = GroupAccess::clear;
  co_return ErrorCode::none;
}

Task<ErrorCode> Membership::heartbeat() {
  const Instant asked = steady_now();
  const protocol::HeartbeatRequest request{group_, generation_.value_or(-1), member_id_, name_};
  const auto response = co_await connection_->call(request);
  if (response.error_code == ErrorCode::none && view_) view_->confirmed = asked;
  co_return response.error_code;
}

Task<ErrorCode> Membership::join() {
  generation_.reset();
  const auto timeout_ms = static_cast<std::int32_t>(flow_->session_timeout.count());
  const client::CallOptions waits_for_others{.broker_wait = flow_->session_timeout};
  const protocol::JoinGroupRequest request{.group_id = group_,
                                           .session_timeout_ms = timeout_ms,
                                           .rebalance_timeout_ms = timeout_ms,
                                           .member_id = member_id_,
                                           .group_instance_id = name_,
                                           .protocol_type = protocol_type,
                                           .protocols = {{protocol_name, encode_metadata({name_}, held_())}}};
  const auto joined = co_await connection_->call(request, waits_for_others);
  if (joined.error_code == ErrorCode::none || joined.error_code == ErrorCode::member_id_required)
    member_id_ = joined.member_id;
  if (joined.error_code != ErrorCode::none) co_return joined.error_code;

  protocol::SyncGroupRequest sync{group_, joined.generation_id, member_id_,
                                  name_,  protocol_type,        protocol_name};
  if (!joined.skip_assignment && !joined.members.empty()) sync.assignments = assign(joined.members);
  const Instant asked = steady_now();
  const auto synced = co_await connection_->call(sync, waits_for_others);
  if (synced.error_code != ErrorCode::none) co_return synced.error_code;
  const auto metadata = protocol::decode<SlotsMetadata>(synced.assignment, metadata_format);
  generation_ = joined.generation_id;
  view_ = GroupView{{metadata.slots.begin(), metadata.slots.end()},
                    {metadata.names.begin(), metadata.names.end()},
                    steady_now(),
                    asked};
  co_return ErrorCode::none;
}

Task<> Membership::leave() {
  if (!connection_ || access_ != GroupAccess::clear) co_return;
  // Our own connection may be held by a join that waits for others.
  const BrokerId coordinator = co_await site_.coordinator_of(group_);
  const auto connection = co_await site_.broker(coordinator);
  const protocol::LeaveGroupRequest request{group_, member_id_, {{member_id_, name_}}};
  co_await connection->call(request);
}

}  // namespace twinlog::mirror
