#pragma once

#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/leave_group.h"
#include "common/protocol/messages/streams_group_describe.h"
#include "engine/groups/topology.h"

namespace twinlog::engine {

struct StreamsHeartbeatResult {
  protocol::StreamsGroupHeartbeatResponse response;
  std::vector<InternalTopic> missing_topics;  // For the caller to create, with the member's rights.
};

// A group of Kafka Streams' own protocol (KIP-1071). It works as ConsumerGroup does, with tasks in place of
// partitions. The tasks follow from the topology, which the first member brings.
//
// All that is stored changes only in apply(), both live and in a replay.
class StreamsGroup {
 public:
  explicit StreamsGroup(std::string id) : id_(std::move(id)) {}

  // Call it after check_heartbeat().
  StreamsHeartbeatResult heartbeat(const protocol::StreamsGroupHeartbeatRequest& request,
                                   const GroupClient& client, Step& step);

  // The classic protocol's requests are refused.
  static void join(const protocol::JoinGroupRequest& request, const GroupClient& client, RequestId request_id,
                   Step& step);
  static void sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step);
  static protocol::ErrorCode heartbeat(const protocol::HeartbeatRequest& request, Step& step);
  static std::vector<protocol::ErrorCode> leave(
      const std::vector<protocol::LeaveGroupRequest::Member>& leaving, Step& step);
  void resume(Step& step);
  void tick(Step& step);

  // A member may commit at an earlier epoch for tasks that it has had ever since.
  [[nodiscard]] protocol::ErrorCode check_commit(const Committer& committer,
                                                 const std::vector<TopicPartition>& partitions) const;
  [[nodiscard]] protocol::ErrorCode check_fetch(const std::optional<std::string>& member_id,
                                                std::int32_t epoch) const;

  void apply(const Keyed<StreamsEpoch>& record);
  void apply(const Keyed<StreamsMember>& record);
  void apply(const Keyed<StreamsTargetEpoch>& record);
  void apply(const Keyed<TargetTasks>& record);
  void apply(const Keyed<CurrentTasks>& record);
  void apply(const Keyed<StreamsTopology>& record);
  // Adds the records that remove all of the group but its offsets. It must be empty.
  void add_tombstones(std::vector<GroupRecord>& records) const;

  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] std::string_view state_name() const;
  [[nodiscard]] std::set<std::string> subscribed_topics() const;
  [[nodiscard]] protocol::StreamsGroupDescribeResponse::Group describe(const Step& step) const;

 private:
  using Request = protocol::StreamsGroupHeartbeatRequest;
  using Response = Request::Response;

  struct Member {
    StreamsMember profile;
    TaskSet target;
    TaskAssignment assignment;
    Instant session_end = no_deadline;
    Instant rebalance_end = no_deadline;  // To give tasks up.
  };

  // In streams_group_heartbeat.cc.
  [[nodiscard]] std::optional<Response> check_member(const Request& request,
                                                     const std::optional<TaskSet>& owned,
                                                     const Step& step) const;
  Member& advance(const std::string& id, const StreamsMember& profile, const std::optional<TaskSet>& owned,
                  Step& step);
  void configure(const Step& step);
  void assign(std::int32_t standby_replicas, Step& step);
  [[nodiscard]] bool is_held(const TaskId& task, const std::string& id) const;
  [[nodiscard]] std::vector<Response::Status> status_for(const Member& member) const;
  [[nodiscard]] std::vector<Response::EndpointToPartitions> list_endpoints() const;
  void add_endpoints(const Request& request, Response& response);

  template <class Value>
  void write(Keyed<Value> record, Step& step) {
    apply(record);
    step.changes.emplace_back(std::move(record));
  }
  void expel(const std::vector<std::string>& ids, Step& step);
  void renew_session(Member& member, Step& step) const;

  std::string id_;
  StreamsEpoch epoch_{.epoch = 1};  // Epoch 0 means a member that is joining.
  std::int32_t target_epoch_ = 1;
  Topology topology_;
  std::map<std::string, Member> members_;
  std::set<std::pair<TaskId, std::string>> held_;  // With the member that has it, or is giving it up.

  // The rest is not stored.
  ConfiguredTopology configured_;
  std::int64_t tasks_hash_ = 0;
  std::optional<std::int64_t> configured_version_;  // Of the topics.
  std::optional<std::int32_t> endpoints_epoch_;     // A checksum of list_endpoints(), or 0 for none.
  std::string shutdown_requester_;
};

// The error of a request that is wrong whatever the group's state.
std::optional<protocol::StreamsGroupHeartbeatResponse> check_heartbeat(
    const protocol::StreamsGroupHeartbeatRequest& request);

}  // namespace twinlog::engine
