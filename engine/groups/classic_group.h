#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/leave_group.h"
#include "engine/groups/group_members.h"
#include "engine/groups/step.h"

namespace twinlog::engine {

// A group of the classic protocol, whatever its members use it for. In a rebalance every member joins,
// the leader is told of them all, and its SyncGroup hands each an assignment. Only that outcome is stored.
// A group that only keeps offsets is an empty one with no protocol type.
class ClassicGroup {
 public:
  struct Member {
    std::optional<std::string> instance_id;
    std::string client_id;
    std::string client_host;
    Duration rebalance_timeout{};
    Duration session_timeout{};
    std::vector<OfferedProtocol> protocols;
    Bytes assignment;

    std::optional<RequestId> joining;
    std::optional<RequestId> syncing;
    bool needs_sync = false;
    Instant session_end = no_deadline;  // Ignored while the member waits for a response.
  };
  using Members = std::map<std::string, Member>;

  explicit ClassicGroup(std::string id, const ClassicGeneration& stored = {});

  // Each of these two responds to its request id, in this step or a later one.
  void join(const protocol::JoinGroupRequest& request, const GroupClient& client, RequestId request_id,
            Step& step);
  void sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step);
  protocol::ErrorCode heartbeat(const protocol::HeartbeatRequest& request, Step& step);
  // An error for each member named.
  std::vector<protocol::ErrorCode> leave(const std::vector<protocol::LeaveGroupRequest::Member>& leaving,
                                         Step& step);
  // An accepted commit counts as a heartbeat.
  protocol::ErrorCode validate_commit(const Committer& committer, Step& step);

  // Starts the members' sessions after a replay.
  void resume(Step& step);
  // Acts on the deadlines that have passed, and asks to be woken for the rest.
  void tick(Step& step);
  // Makes every member join again.
  void rebalance(Step& step);
  // Tells the members that wait for a response to start over.
  void fail_waiters(Step& step);

  [[nodiscard]] bool empty() const { return state_ == State::empty; }
  [[nodiscard]] bool stable() const { return state_ == State::stable; }
  [[nodiscard]] bool expects_members() const { return !invited_.empty(); }
  [[nodiscard]] std::string_view state_name() const;
  [[nodiscard]] Timestamp state_time() const { return state_time_; }
  [[nodiscard]] std::int32_t generation() const { return generation_; }
  [[nodiscard]] const std::string& protocol_type() const { return protocol_type_; }
  [[nodiscard]] const std::optional<std::string>& protocol_name() const { return protocol_name_; }
  [[nodiscard]] const Members& members() const { return members_; }
  // Nothing if the members are not consumers, or their subscriptions cannot be read.
  [[nodiscard]] std::optional<std::set<std::string>> subscribed_topics() const;
  [[nodiscard]] protocol::DescribeGroupsResponse::Group describe() const;

 private:
  enum class State : std::uint8_t { empty, preparing, completing, stable };

  // A JoinGroup request under way.
  struct Arrival {
    const protocol::JoinGroupRequest* request;
    const GroupClient* client;
    RequestId request_id;
    std::vector<OfferedProtocol> protocols;
  };

  // In classic_group_join.cc.
  [[nodiscard]] bool has_room_for(const std::string& member_id, const Step& step) const;
  [[nodiscard]] bool speaks_our_protocol(const Arrival& arrival) const;
  void join_without_id(const Arrival& arrival, Step& step);
  void join_again(const Arrival& arrival, Step& step);
  void add_member(const std::string& id, const Arrival& arrival, Step& step);
  void replace_static_member(const std::string& old_id, const std::string& id, const Arrival& arrival,
                             Step& step);
  void await_join(Members::iterator member, const Arrival& arrival, Step& step);
  void complete_join(Step& step);
  [[nodiscard]] std::string elect_protocol() const;
  [[nodiscard]] protocol::JoinGroupResponse join_response(const std::string& member_id) const;
  void respond_to_join(Member& member, protocol::JoinGroupResponse response, Step& step);

  [[nodiscard]] protocol::ErrorCode check_member(const std::string& id,
                                                 const std::optional<std::string>& instance_id) const;
  [[nodiscard]] protocol::ErrorCode check_generation(const std::string& id,
                                                     const std::optional<std::string>& instance_id,
                                                     std::int32_t generation) const;
  protocol::ErrorCode remove_leaver(const protocol::LeaveGroupRequest::Member& leaver, Step& step);
  void respond_to_sync(Member& member, protocol::ErrorCode error, Step& step) const;
  void refuse_waiter(Member& member, protocol::ErrorCode error, const std::string& told_id, Step& step);
  // Returns how many it removed.
  std::size_t remove_members(const std::function<bool(const Member&)>& deleted, std::string_view missed,
                             Step& step);
  Members::iterator remove_member(Members::iterator member, Step& step);
  [[nodiscard]] Duration rebalance_timeout() const;
  void enter(State state, Step& step);
  void store(Step& step) const;

  std::string id_;
  State state_ = State::empty;
  Timestamp state_time_;
  std::int32_t generation_;
  std::string protocol_type_;
  std::optional<std::string> protocol_name_;
  std::string leader_;
  Members members_;
  StaticMembers static_members_;
  ProtocolTally tally_;
  std::map<std::string, Instant> invited_;  // Ids that were handed out, until when they may join.
  std::size_t joining_count_ = 0;
  Instant phase_end_ = no_deadline;  // For the members to join, or to sync.
  // An empty group's first rebalance waits for more members, up to this time at most.
  std::optional<Instant> gathering_limit_;
};

}  // namespace twinlog::engine
