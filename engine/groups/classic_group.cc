#include "engine/groups/classic_group.h"

#include "engine/groups/embedded_protocol.h"

namespace twinlog::engine {

using protocol::ErrorCode;

ClassicGroup::ClassicGroup(std::string id, const ClassicGeneration& stored)
    : id_(std::move(id)),
      state_(stored.members.empty() ? State::empty : State::stable),
      state_time_(stored.state_time),
      generation_(stored.generation),
      protocol_type_(stored.protocol_type),
      protocol_name_(stored.protocol_name),
      leader_(stored.leader.value_or("")) {
  for (const ClassicGeneration::Member& each : stored.members) {
    Member member{.instance_id = each.instance_id,
                  .client_id = each.client_id,
                  .client_host = each.client_host,
                  .rebalance_timeout = Duration{each.rebalance_timeout_ms},
                  .session_timeout = Duration{each.session_timeout_ms},
                  .protocols = {{protocol_name_.value_or(""), each.subscription}},
                  .assignment = each.assignment};
    tally_.add(member.protocols);
    static_members_.add(member.instance_id, each.id);
    members_.emplace(each.id, std::move(member));
  }
}

void ClassicGroup::store(Step& step) const {
  ClassicGeneration stored{.protocol_type = protocol_type_,
                           .generation = generation_,
                           .protocol_name = protocol_name_,
                           .state_time = state_time_};
  if (!empty()) stored.leader = leader_;
  for (const auto& [id, member] : members_) {
    stored.members.push_back({.id = id,
                              .instance_id = member.instance_id,
                              .client_id = member.client_id,
                              .client_host = member.client_host,
                              .rebalance_timeout_ms = static_cast<int>(member.rebalance_timeout.count()),
                              .session_timeout_ms = static_cast<int>(member.session_timeout.count()),
                              .subscription = metadata_for(member.protocols, protocol_name_),
                              .assignment = member.assignment});
  }
  step.changes.emplace_back(Keyed<ClassicGeneration>{{id_}, std::move(stored)});
}

void ClassicGroup::sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step) {
  ErrorCode error = check_generation(request.member_id, request.group_instance_id, request.generation_id);
  if (error == ErrorCode::none) {
    const bool other_type = request.protocol_type && request.protocol_type != protocol_type_;
    const bool other_name =
        request.protocol_name && protocol_name_ && request.protocol_name != protocol_name_;
    if (state_ == State::preparing) error = ErrorCode::rebalance_in_progress;
    if (other_type || other_name) error = ErrorCode::inconsistent_group_protocol;
  }
  if (error != ErrorCode::none) {
    step.refuse_sync(request_id, error);
    return;
  }

  Member& member = members_.at(request.member_id);
  if (member.syncing) respond_to_sync(member, ErrorCode::rebalance_in_progress, step);
  member.syncing = request_id;
  member.needs_sync = false;
  if (stable()) {
    respond_to_sync(member, ErrorCode::none, step);
    return;
  }
  if (request.member_id != leader_) return;

  for (auto& [id, each] : members_) each.assignment = {};
  for (const auto& given : request.assignments) {
    const auto receiver = members_.find(given.member_id);
    if (receiver != members_.end()) receiver->second.assignment = given.assignment;
  }
  enter(State::stable, step);
  store(step);
  for (auto& [id, each] : members_) respond_to_sync(each, ErrorCode::none, step);
}

void ClassicGroup::respond_to_sync(Member& member, ErrorCode error, Step& step) const {
  if (!member.syncing) return;
  if (error == ErrorCode::none) {
    step.responses.emplace_back(*member.syncing,
                                protocol::SyncGroupResponse{.protocol_type = protocol_type_,
                                                            .protocol_name = protocol_name_,
                                                            .assignment = member.assignment});
  } else {
    step.refuse_sync(*member.syncing, error);
  }
  member.syncing.reset();
  member.session_end = step.wake_after(member.session_timeout);
}

ErrorCode ClassicGroup::heartbeat(const protocol::HeartbeatRequest& request, Step& step) {
  const ErrorCode error =
      check_generation(request.member_id, request.group_instance_id, request.generation_id);
  if (error != ErrorCode::none) return error;
  Member& member = members_.at(request.member_id);
  member.session_end = step.wake_after(member.session_timeout);
  return state_ == State::preparing ? ErrorCode::rebalance_in_progress : ErrorCode::none;
}

std::vector<ErrorCode> ClassicGroup::leave(const std::vector<protocol::LeaveGroupRequest::Member>& leaving,
                                           Step& step) {
  const std::size_t size_before = members_.size();
  std::vector<ErrorCode> errors;
  errors.reserve(leaving.size());
  for (const auto& leaver : leaving) errors.push_back(remove_leaver(leaver, step));
  if (members_.size() < size_before || state_ == State::preparing) rebalance(step);
  return errors;
}

ErrorCode ClassicGroup::remove_leaver(const protocol::LeaveGroupRequest::Member& leaver, Step& step) {
  if (invited_.erase(leaver.member_id) > 0) return ErrorCode::none;
  const std::string id = static_members_.resolve(leaver.group_instance_id, leaver.member_id);
  const ErrorCode error = check_member(id, leaver.group_instance_id);
  if (error == ErrorCode::none) remove_member(members_.find(id), step);
  return error;
}

ErrorCode ClassicGroup::validate_commit(const Committer& committer, Step& step) {
  if (committer.generation < 0 && empty()) return ErrorCode::none;
  // Producers from before Kafka 2.5 cannot say which member they commit for.
  if (committer.anonymous() && committer.transactional) return ErrorCode::none;
  const ErrorCode error = check_generation(committer.member_id, committer.instance_id, committer.generation);
  if (error != ErrorCode::none || committer.transactional) return error;
  if (state_ == State::completing) return ErrorCode::rebalance_in_progress;
  Member& member = members_.at(committer.member_id);
  member.session_end = step.wake_after(member.session_timeout);
  return ErrorCode::none;
}

void ClassicGroup::resume(Step& step) {
  for (auto& [id, member] : members_) member.session_end = step.wake_after(member.session_timeout);
  if (std::ssize(members_) > step.settings->max_size) rebalance(step);
}

void ClassicGroup::tick(Step& step) {
  std::erase_if(invited_, [&](const auto& entry) { return entry.second <= step.now; });
  const bool sync_overdue = state_ != State::preparing && phase_end_ <= step.now;
  if (sync_overdue) phase_end_ = no_deadline;
  const auto waits = [](const Member& member) { return member.joining || member.syncing; };
  const auto expired_brokers = [&](const Member& member) {
    return !waits(member) && member.session_end <= step.now;
  };
  std::size_t removed = remove_members(expired_brokers, "its heartbeats", step);
  if (sync_overdue) removed += remove_members(&Member::needs_sync, "a rebalance", step);
  if (removed > 0 || state_ == State::preparing) rebalance(step);

  step.wake_at(phase_end_);
  for (const auto& [id, deadline] : invited_) step.wake_at(deadline);
  for (const auto& [id, member] : members_) {
    if (!waits(member)) step.wake_at(member.session_end);
  }
}

void ClassicGroup::fail_waiters(Step& step) {
  for (auto& [id, member] : members_) refuse_waiter(member, ErrorCode::rebalance_in_progress, id, step);
}

void ClassicGroup::refuse_waiter(Member& member, ErrorCode error, const std::string& told_id, Step& step) {
  respond_to_join(member, {.error_code = error, .member_id = told_id}, step);
  respond_to_sync(member, error, step);
}

std::size_t ClassicGroup::remove_members(const std::function<bool(const Member&)>& deleted,
                                         std::string_view missed, Step& step) {
  const std::size_t size_before = members_.size();
  for (auto member = members_.begin(); member != members_.end();) {
    if (deleted(member->second)) {
      step.note_removal(id_, member->first, missed);
      member = remove_member(member, step);
    } else {
      ++member;
    }
  }
  return size_before - members_.size();
}

ClassicGroup::Members::iterator ClassicGroup::remove_member(Members::iterator member, Step& step) {
  refuse_waiter(member->second, ErrorCode::unknown_member_id, "", step);
  tally_.remove(member->second.protocols);
  static_members_.remove(member->second.instance_id, member->first);
  return members_.erase(member);
}

ErrorCode ClassicGroup::check_member(const std::string& id,
                                     const std::optional<std::string>& instance_id) const {
  const ErrorCode error = static_members_.check(instance_id, id);
  return error != ErrorCode::none || members_.contains(id) ? error : ErrorCode::unknown_member_id;
}

ErrorCode ClassicGroup::check_generation(const std::string& id, const std::optional<std::string>& instance_id,
                                         std::int32_t generation) const {
  const ErrorCode error = check_member(id, instance_id);
  return error != ErrorCode::none || generation == generation_ ? error : ErrorCode::illegal_generation;
}

Duration ClassicGroup::rebalance_timeout() const {
  Duration longest{0};
  for (const auto& [id, member] : members_) longest = std::max(longest, member.rebalance_timeout);
  return longest;
}

void ClassicGroup::enter(State state, Step& step) {
  state_ = state;
  state_time_ = step.wall;
}

std::string_view ClassicGroup::state_name() const {
  switch (state_) {
    case State::preparing: return "PreparingRebalance";
    case State::completing: return "CompletingRebalance";
    case State::stable: return "Stable";
    case State::empty: break;
  }
  return "Empty";
}

std::optional<std::set<std::string>> ClassicGroup::subscribed_topics() const {
  std::set<std::string> topics;
  for (const auto& [id, member] : members_) {
    if (protocol_type_ != consumer_protocol_type) return std::nullopt;
    const auto subscription = read_subscription(metadata_for(member.protocols, protocol_name_));
    if (!subscription) return std::nullopt;
    topics.insert(subscription->topics.begin(), subscription->topics.end());
  }
  return topics;
}

protocol::DescribeGroupsResponse::Group ClassicGroup::describe() const {
  protocol::DescribeGroupsResponse::Group group{
      .group_id = id_, .group_state = std::string{state_name()}, .protocol_type = protocol_type_};
  if (stable()) group.protocol_data = protocol_name_.value_or("");
  for (const auto& [id, member] : members_) {
    group.members.push_back({id, member.instance_id, member.client_id, member.client_host});
    if (stable()) group.members.back().member_metadata = metadata_for(member.protocols, protocol_name_);
    group.members.back().member_assignment = member.assignment;
  }
  return group;
}

}  // namespace twinlog::engine
