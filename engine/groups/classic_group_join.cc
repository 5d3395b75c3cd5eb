// The first phase of a classic rebalance: from a JoinGroup request to the next generation.

#include <fmt/core.h>

#include <utility>

#include "engine/groups/classic_group.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr protocol::Version first_version_that_skips_assignment = 9;

// The name in front only helps people, and must not push the id past what a string can hold.
std::string new_member_id(const std::string& name, const Step& step) {
  constexpr std::size_t longest_name = 1000;
  return fmt::format("{}-{}", name.size() <= longest_name ? name : "member", step.unique_id());
}

}  // namespace

void ClassicGroup::join(const protocol::JoinGroupRequest& request, const GroupClient& client,
                        RequestId request_id, Step& step) {
  const Arrival arrival{&request, &client, request_id, offered_protocols(request)};
  const std::string& id = request.member_id;
  if (!has_room_for(static_members_.find(request.group_instance_id).value_or(id), step)) {
    invited_.erase(id);
    step.refuse_join(request_id, ErrorCode::group_max_size_reached, "");
  } else if (!speaks_our_protocol(arrival)) {
    step.refuse_join(request_id, ErrorCode::inconsistent_group_protocol, id);
  } else if (id.empty()) {
    join_without_id(arrival, step);
  } else if (!request.group_instance_id && invited_.erase(id) > 0) {
    add_member(id, arrival, step);
  } else {
    join_again(arrival, step);
  }
}

bool ClassicGroup::has_room_for(const std::string& member_id, const Step& step) const {
  const std::int32_t limit = step.settings->max_size;
  const auto member = members_.find(member_id);
  if (state_ != State::preparing) return member != members_.end() || std::ssize(members_) < limit;
  // Counting only those that have joined lets a group shrink to a limit that was lowered.
  return (member != members_.end() && member->second.joining) || std::cmp_less(joining_count_, limit);
}

bool ClassicGroup::speaks_our_protocol(const Arrival& arrival) const {
  const std::string& type = arrival.request->protocol_type;
  return (empty() ? !type.empty() : type == protocol_type_) &&
         tally_.first_shared(arrival.protocols) != nullptr;
}

void ClassicGroup::join_without_id(const Arrival& arrival, Step& step) {
  const std::optional<std::string>& instance_id = arrival.request->group_instance_id;
  const std::string id = new_member_id(instance_id.value_or(arrival.client->id), step);
  if (const auto old_id = static_members_.find(instance_id)) {
    replace_static_member(*old_id, id, arrival, step);
  } else if (instance_id || arrival.client->version < first_join_version_given_an_id) {
    add_member(id, arrival, step);
  } else {
    // A client that gets its id before it waits leaves no stale member behind when it retries.
    invited_[id] = step.wake_after(Duration{arrival.request->session_timeout_ms});
    step.refuse_join(arrival.request_id, ErrorCode::member_id_required, id);
  }
}

void ClassicGroup::join_again(const Arrival& arrival, Step& step) {
  const std::string& id = arrival.request->member_id;
  if (const ErrorCode error = check_member(id, arrival.request->group_instance_id);
      error != ErrorCode::none) {
    step.refuse_join(arrival.request_id, error, id);
    return;
  }
  const auto member = members_.find(id);
  // With unchanged metadata, it has only missed the response. But a leader may have seen topics change.
  const bool repeated = member->second.protocols == arrival.protocols &&
                        (state_ == State::completing || (stable() && id != leader_));
  if (repeated) {
    step.responses.emplace_back(arrival.request_id, join_response(id));
    return;
  }
  await_join(member, arrival, step);
  rebalance(step);
}

void ClassicGroup::add_member(const std::string& id, const Arrival& arrival, Step& step) {
  if (members_.empty()) {
    protocol_type_ = arrival.request->protocol_type;
    leader_ = id;
  }
  const auto member = members_.emplace(id, Member{.instance_id = arrival.request->group_instance_id}).first;
  tally_.add({});
  static_members_.add(member->second.instance_id, id);
  await_join(member, arrival, step);

  if (empty()) {
    enter(State::preparing, step);
    gathering_limit_ = step.now + std::max(rebalance_timeout(), step.settings->initial_rebalance_delay);
  }
  if (gathering_limit_) {
    phase_end_ = step.wake_at(std::min(*gathering_limit_, step.now + step.settings->initial_rebalance_delay));
  }
  rebalance(step);
}

void ClassicGroup::replace_static_member(const std::string& old_id, const std::string& id,
                                         const Arrival& arrival, Step& step) {
  auto node = members_.extract(old_id);
  refuse_waiter(node.mapped(), ErrorCode::fenced_instance_id, old_id, step);
  node.key() = id;
  const auto member = members_.insert(std::move(node)).position;
  static_members_.add(member->second.instance_id, id);
  const std::string old_leader = leader_;
  if (leader_ == old_id) leader_ = id;
  await_join(member, arrival, step);

  if (!stable() || elect_protocol() != protocol_name_) {
    rebalance(step);
    return;
  }
  // It gets its old assignment back. A leader must not compute a new one: tell it so or, if it is too
  // old to understand, let it think that another leads.
  protocol::JoinGroupResponse response = join_response(id);
  if (arrival.client->version >= first_version_that_skips_assignment) {
    response.skip_assignment = id == leader_;
  } else {
    response.leader = old_leader;
    response.members.clear();
  }
  respond_to_join(member->second, std::move(response), step);
  store(step);
}

void ClassicGroup::await_join(Members::iterator member, const Arrival& arrival, Step& step) {
  Member& joiner = member->second;
  refuse_waiter(joiner, ErrorCode::rebalance_in_progress, member->first, step);
  tally_.remove(joiner.protocols);
  joiner.protocols = arrival.protocols;
  tally_.add(joiner.protocols);
  joiner.client_id = arrival.client->id;
  joiner.client_host = arrival.client->host;
  joiner.session_timeout = Duration{arrival.request->session_timeout_ms};
  joiner.rebalance_timeout = Duration{arrival.request->rebalance_timeout_ms};
  joiner.joining = arrival.request_id;
  ++joining_count_;
}

void ClassicGroup::rebalance(Step& step) {
  if (empty()) return;
  if (state_ != State::preparing) {
    for (auto& [id, member] : members_) {
      if (member.syncing) respond_to_sync(member, ErrorCode::rebalance_in_progress, step);
      member.needs_sync = false;
    }
    enter(State::preparing, step);
    phase_end_ = step.wake_after(rebalance_timeout());
  }
  const bool all_joined = joining_count_ == members_.size() && invited_.empty();
  if (step.now >= phase_end_ || (all_joined && !gathering_limit_)) complete_join(step);
}

void ClassicGroup::complete_join(Step& step) {
  gathering_limit_.reset();
  // Static members stay until their sessions end.
  remove_members([](const Member& member) { return !member.joining && !member.instance_id; }, "a rebalance",
                 step);
  if (members_.empty()) {
    ++generation_;
    protocol_name_.reset();
    phase_end_ = no_deadline;
    enter(State::empty, step);
    store(step);
    return;
  }
  phase_end_ = step.wake_after(std::max(rebalance_timeout(), Duration{100}));
  if (joining_count_ == 0) return;  // No member can be the leader yet.

  if (!members_.contains(leader_) || !members_.at(leader_).joining) {
    leader_ =
        std::ranges::find_if(members_, [](auto& each) { return each.second.joining.has_value(); })->first;
  }
  ++generation_;
  protocol_name_ = elect_protocol();
  enter(State::completing, step);
  for (auto& [id, member] : members_) {
    member.needs_sync = true;
    respond_to_join(member, join_response(id), step);
  }
}

// Each member votes for its favourite among the protocols that all of them offer.
std::string ClassicGroup::elect_protocol() const {
  std::map<std::string, std::size_t> votes;
  for (const auto& [id, member] : members_) {
    if (const OfferedProtocol* favourite = tally_.first_shared(member.protocols)) ++votes[favourite->name];
  }
  const auto winner = std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; });
  return winner == votes.end() ? "" : winner->first;
}

protocol::JoinGroupResponse ClassicGroup::join_response(const std::string& member_id) const {
  protocol::JoinGroupResponse response{.generation_id = generation_,
                                       .protocol_type = protocol_type_,
                                       .protocol_name = protocol_name_,
                                       .leader = leader_,
                                       .member_id = member_id};
  if (member_id != leader_) return response;
  for (const auto& [id, member] : members_) {
    response.members.push_back({id, member.instance_id, metadata_for(member.protocols, protocol_name_)});
  }
  return response;
}

void ClassicGroup::respond_to_join(Member& member, protocol::JoinGroupResponse response, Step& step) {
  if (!member.joining) return;
  step.responses.emplace_back(*member.joining, std::move(response));
  member.joining.reset();
  --joining_count_;
  member.session_end = step.wake_after(member.session_timeout);
}

}  // namespace twinlog::engine
