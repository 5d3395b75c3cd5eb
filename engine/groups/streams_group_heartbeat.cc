// StreamsGroupHeartbeat: joining, leaving, assigning and reconciling.

#include <fmt/format.h>

#include "common/protocol/encoder.h"
#include "common/records/crc32c.h"
#include "engine/groups/group_members.h"
#include "engine/groups/streams_group.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using protocol::StreamsGroupHeartbeatRequest;
using protocol::StreamsGroupHeartbeatResponse;

// Kafka 4.3 refuses these too.
std::optional<std::string_view> unsupported_part(const StreamsGroupHeartbeatRequest& request) {
  const auto has_pattern = [](const Subtopology& each) { return !each.source_topic_regex.empty(); };
  if (request.instance_id) return "A streams group has no static members. Remove group.instance.id.";
  if (request.task_offsets || request.task_end_offsets ||
      (request.warmup_tasks && !request.warmup_tasks->empty()))
    return "A streams group has no warm-up tasks.";
  if (request.topology && std::ranges::any_of(request.topology->subtopologies, has_pattern))
    return "A streams group cannot read topics by a pattern. Use group.protocol=classic.";
  return std::nullopt;
}

std::optional<std::string_view> malformation(const StreamsGroupHeartbeatRequest& request) {
  if (is_blank(request.member_id)) return "The member id is empty.";
  if (is_blank(request.group_id)) return "The group id is empty.";
  if (is_blank(request.rack_id)) return "The rack id is empty.";
  if (request.member_epoch < leaving_epoch) return "The member epoch is below -1.";
  const std::array lists{&request.active_tasks, &request.standby_tasks, &request.warmup_tasks};
  const auto given = std::ranges::count_if(lists, [](const auto* list) { return list->has_value(); });
  if (given != 0 && given != std::ssize(lists)) return "A member gives all three lists of tasks, or none.";
  if (request.topology.has_value() != (request.member_epoch == joining_epoch))
    return "A member gives its topology when it joins, and only then.";
  if (request.member_epoch != joining_epoch) return std::nullopt;
  if (request.rebalance_timeout_ms == -1) return "A joining member must give its rebalance timeout.";
  if (!std::ranges::all_of(lists, [](const auto* list) { return *list && (*list)->empty(); }))
    return "A joining member must give empty lists of tasks.";
  return std::nullopt;
}

// A heartbeat leaves out what has not changed.
StreamsMember updated(StreamsMember profile, const StreamsGroupHeartbeatRequest& request,
                      const GroupClient& client) {
  if (request.rack_id) profile.rack_id = request.rack_id;
  if (request.rebalance_timeout_ms != -1) profile.rebalance_timeout_ms = request.rebalance_timeout_ms;
  if (request.topology) profile.topology_epoch = request.topology->epoch;
  if (request.process_id) profile.process_id = *request.process_id;
  if (request.user_endpoint || request.member_epoch == joining_epoch)
    profile.endpoint = request.user_endpoint;
  if (request.client_tags) profile.tags = *request.client_tags;
  profile.client_id = client.id;
  profile.client_host = client.host;
  return profile;
}

}  // namespace

std::optional<StreamsGroupHeartbeatResponse> check_heartbeat(const StreamsGroupHeartbeatRequest& request) {
  for (const std::optional<std::string_view> fault : {unsupported_part(request), malformation(request)}) {
    if (fault) return {{.error_code = ErrorCode::invalid_request, .error_message = std::string{*fault}}};
  }
  std::optional<std::string> fault = request.topology ? topology_error(*request.topology) : std::nullopt;
  if (!fault) return std::nullopt;
  return {{.error_code = ErrorCode::streams_invalid_topology, .error_message = std::move(fault)}};
}

StreamsHeartbeatResult StreamsGroup::heartbeat(const Request& request, const GroupClient& client,
                                               Step& step) {
  const std::string& id = request.member_id;
  std::optional<TaskSet> owned;
  if (request.active_tasks && request.standby_tasks)
    owned = to_task_set(*request.active_tasks, *request.standby_tasks);
  if (std::optional<Response> refusal = check_member(request, owned, step)) return {std::move(*refusal)};
  if (request.shutdown_application && shutdown_requester_.empty()) shutdown_requester_ = id;
  if (request.member_epoch == leaving_epoch) {
    expel({id}, step);
    return {{.member_id = id, .member_epoch = leaving_epoch, .status = std::vector<Response::Status>{}}};
  }
  if (empty() && request.topology && *request.topology != topology_)
    write<StreamsTopology>({{id_}, StreamsTopology{*request.topology}}, step);

  const auto known = members_.find(id);
  const Member before = known == members_.end() ? Member{} : known->second;
  Member& member = advance(id, updated(before.profile, request, client), owned, step);
  if (member.assignment != before.assignment)
    step.set_rebalance_end(member, member.assignment.state == MemberState::revoking);

  Response response{.member_id = id,
                    .member_epoch = member.assignment.epoch,
                    .heartbeat_interval_ms =
                        static_cast<std::int32_t>(step.settings_of(id_).streams_heartbeat_interval.count()),
                    .status = status_for(member)};
  // A member that has missed a response still gives what it had before.
  const TaskSet tasks = member.assignment.assigned_set();
  if (request.member_epoch == joining_epoch || tasks != before.assignment.assigned_set() ||
      (owned && *owned != tasks)) {
    response.active_tasks = list_tasks<Response::TaskIds>(tasks, false);
    response.standby_tasks = list_tasks<Response::TaskIds>(tasks, true);
    response.warmup_tasks.emplace();
  }
  add_endpoints(request, response);
  return {std::move(response), configured_.missing};
}

std::optional<StreamsGroupHeartbeatResponse> StreamsGroup::check_member(const Request& request,
                                                                        const std::optional<TaskSet>& owned,
                                                                        const Step& step) const {
  const auto refusal = [&](ErrorCode error, std::string_view reason) {
    return Response{.error_code = error,
                    .error_message = fmt::format("Member {} {}.", request.member_id, reason)};
  };
  const auto found = members_.find(request.member_id);
  if (request.topology) {
    if (found == members_.end() && std::ssize(members_) >= step.settings->streams_max_size)
      return refusal(ErrorCode::group_max_size_reached, "would take the group past group.streams.max.size");
    if (!empty() && request.topology->epoch >= topology_.epoch && *request.topology != topology_)
      return refusal(ErrorCode::invalid_request, "has another topology than the others; stop them first");
    return std::nullopt;
  }
  if (found == members_.end()) return refusal(ErrorCode::unknown_member_id, "is not in the group");
  if (request.member_epoch == leaving_epoch || found->second.assignment.accepts(request.member_epoch, owned))
    return std::nullopt;
  return refusal(ErrorCode::fenced_member_epoch, "has the wrong epoch, and must join again with no tasks");
}

void StreamsGroup::configure(const Step& step) {
  if (std::exchange(configured_version_, step.topics->version()) == step.topics->version()) return;
  configured_ = configure_topology(topology_, *step.topics);
  endpoints_epoch_.reset();
  protocol::Encoder facts{protocol::Format{}};
  for (const auto& [id, tasks] : configured_.tasks) facts.put(tasks.count);
  tasks_hash_ = records::crc32c(std::move(facts).into_string());
}

StreamsGroup::Member& StreamsGroup::advance(const std::string& id, const StreamsMember& profile,
                                            const std::optional<TaskSet>& owned, Step& step) {
  const bool is_new = !members_.contains(id);
  Member& member = members_[id];
  const bool outdated = is_new || profile.process_id != member.profile.process_id ||
                        profile.topology_epoch != member.profile.topology_epoch;
  if (is_new || profile != member.profile) write<StreamsMember>({{id_, id}, profile}, step);
  configure(step);
  const std::int32_t standby_replicas = step.settings_of(id_).streams_standby_replicas;
  const std::int64_t hash = tasks_hash_ | (std::int64_t{standby_replicas} << 32);
  if (outdated || hash != epoch_.inputs_hash)
    write<StreamsEpoch>({{id_}, StreamsEpoch{epoch_.epoch + 1, hash}}, step);
  if (epoch_.epoch > target_epoch_) assign(standby_replicas, step);

  if (member.assignment.epoch != target_epoch_ || member.assignment.state != MemberState::stable) {
    const auto is_taken = [&](const TaskId& task) { return is_held(task, id); };
    const TaskAssignment next = reconcile(member.assignment, target_epoch_, member.target, owned, is_taken);
    if (next != member.assignment) write<CurrentTasks>({{id_, id}, to_stored(next)}, step);
  }
  renew_session(member, step);
  return member;
}

// By another member. A task has one active owner, and the members of a process share its state directory.
bool StreamsGroup::is_held(const TaskId& task, const std::string& id) const {
  const std::string& process = members_.at(id).profile.process_id;
  for (const TaskId& role : {task, task.in_other_role()}) {
    for (auto each = held_.lower_bound({role, ""}); each != held_.end() && each->first == role; ++each) {
      const bool are_active = !task.is_standby && !role.is_standby;
      if (each->second != id && (are_active || members_.at(each->second).profile.process_id == process))
        return true;
    }
  }
  return false;
}

void StreamsGroup::assign(std::int32_t standby_replicas, Step& step) {
  TaskProblem problem{configured_.tasks, standby_replicas};
  for (const auto& [id, member] : members_)
    problem.members.push_back({member.profile.process_id, member.target});
  const std::vector<TaskSet> shares = assign_tasks(problem);
  auto share = shares.begin();
  for (const auto& [id, member] : members_) {
    if (*share != member.target) {
      const TargetTasks target{list_tasks<StoredTasks>(*share, false), list_tasks<StoredTasks>(*share, true)};
      write<TargetTasks>({{id_, id}, target}, step);
    }
    ++share;
  }
  write<StreamsTargetEpoch>({{id_}, StreamsTargetEpoch{{epoch_.epoch}}}, step);
}

std::vector<StreamsGroupHeartbeatResponse::Status> StreamsGroup::status_for(const Member& member) const {
  using enum protocol::StreamsStatus;
  std::vector<Response::Status> status;
  if (member.profile.topology_epoch < topology_.epoch)
    status.push_back(
        {stale_topology, fmt::format("The group's topology has the epoch {}.", topology_.epoch)});
  if (configured_.obstacle) status.push_back(*configured_.obstacle);
  if (!shutdown_requester_.empty())
    status.push_back({shutdown_application, fmt::format("Member {} has asked for it.", shutdown_requester_)});
  return status;
}

std::vector<StreamsGroupHeartbeatResponse::EndpointToPartitions> StreamsGroup::list_endpoints() const {
  std::map<std::pair<std::string, std::uint16_t>, TaskSet> by_endpoint;
  for (const auto& [id, member] : members_) {
    if (const auto& endpoint = member.profile.endpoint)
      by_endpoint[{endpoint->host, endpoint->port}].merge(member.assignment.assigned_set());
  }
  std::vector<Response::EndpointToPartitions> endpoints;
  if (configured_.obstacle) return endpoints;
  for (const auto& [address, tasks] : by_endpoint) {
    Response::EndpointToPartitions& entry = endpoints.emplace_back();
    entry.user_endpoint = {address.first, address.second};
    for (const Subtopology& subtopology : topology_.subtopologies) {
      const std::string& id = subtopology.subtopology_id;
      for (const std::string& topic : inputs_of(subtopology)) {
        const auto end = tasks.lower_bound({id, configured_.partitions.at(topic)});
        for (auto task = tasks.lower_bound({id, 0}); task != end; ++task) {
          auto& topics = task->is_standby ? entry.standby_partitions : entry.active_partitions;
          if (topics.empty() || topics.back().topic != topic) topics.push_back({topic});
          topics.back().partitions.push_back(task->partition);
        }
      }
    }
  }
  return endpoints;
}

// For interactive queries. A checksum serves as the epoch, so that it outlasts the coordinator.
void StreamsGroup::add_endpoints(const Request& request, Response& response) {
  if (!endpoints_epoch_) {
    const std::vector<Response::EndpointToPartitions> endpoints = list_endpoints();
    const std::uint32_t checksum = records::crc32c(protocol::encode(endpoints, {0, true}));
    endpoints_epoch_ = endpoints.empty() ? 0 : static_cast<std::int32_t>(checksum >> 1U | 1U);
  }
  response.endpoint_information_epoch = *endpoints_epoch_;
  if (request.endpoint_information_epoch != *endpoints_epoch_)
    response.partitions_by_user_endpoint = list_endpoints();
}

}  // namespace twinlog::engine
