#pragma once

#include <map>
#include <set>
#include <string>

#include "common/protocol/messages/consumer_group_describe.h"
#include "common/protocol/messages/consumer_group_heartbeat.h"
#include "engine/groups/classic_group.h"
#include "engine/groups/group_members.h"
#include "engine/groups/member_assignment.h"
#include "engine/groups/step.h"

namespace twinlog::engine {

// A group of the consumer protocol (KIP-848). Any change of members or topics raises the group's epoch,
// the next heartbeat computes a target for that epoch, and each member moves to its part of the target at
// its own pace. While an application is being upgraded, classic consumers take part too.
//
// All that is stored changes only in apply(), both live and in a replay.
class ConsumerGroup {
 public:
  explicit ConsumerGroup(std::string id) : id_(std::move(id)) {}

  // Takes a classic group's members over, with their partitions. Nothing if they are not plain consumers.
  static std::optional<ConsumerGroup> upgrade(const std::string& id, const ClassicGroup& classic, Step& step);
  // The group in classic form, if it has members and all of them are classic.
  [[nodiscard]] std::optional<ClassicGeneration> as_classic(const Step& step) const;

  // Call it after check_heartbeat().
  protocol::ConsumerGroupHeartbeatResponse heartbeat(const protocol::ConsumerGroupHeartbeatRequest& request,
                                                     const GroupClient& client, Step& step);

  // As in ClassicGroup, but never kept waiting.
  void join(const protocol::JoinGroupRequest& request, const GroupClient& client, RequestId request_id,
            Step& step);
  void sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step);
  protocol::ErrorCode heartbeat(const protocol::HeartbeatRequest& request, Step& step);
  std::vector<protocol::ErrorCode> leave(const std::vector<protocol::LeaveGroupRequest::Member>& leaving,
                                         Step& step);
  void resume(Step& step);
  void tick(Step& step);

  // A member may commit at an earlier epoch for partitions that it has had ever since.
  [[nodiscard]] protocol::ErrorCode check_commit(const Committer& committer,
                                                 const PartitionSet& partitions) const;
  [[nodiscard]] protocol::ErrorCode check_fetch(const std::optional<std::string>& member_id,
                                                std::int32_t epoch) const;

  void apply(const Keyed<GroupEpoch>& record);
  void apply(const Keyed<MemberMetadata>& record);
  void apply(const Keyed<TargetEpoch>& record);
  void apply(const Keyed<TargetMemberAssignment>& record);
  void apply(const Keyed<CurrentMemberAssignment>& record);
  void apply(const Keyed<PatternMatches>& record);
  // Adds the records that remove all of the group but its offsets.
  void add_tombstones(std::vector<GroupRecord>& records) const;

  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] std::string_view state_name() const;
  [[nodiscard]] std::set<std::string> subscribed_topics() const;
  [[nodiscard]] protocol::ConsumerGroupDescribeResponse::Group describe(const Step& step) const;

 private:
  struct Member {
    MemberMetadata profile;
    PartitionSet target;
    MemberAssignment assignment;
    Instant session_end = no_deadline;
    Instant rebalance_end = no_deadline;  // To give partitions up or, if it is classic, to join or sync.
  };
  struct Pattern {
    std::vector<std::string> topics;
    std::optional<std::int64_t> checked_version;
  };

  // In consumer_group_heartbeat.cc.
  [[nodiscard]] protocol::ErrorCode check_member(const std::string& id,
                                                 const std::optional<std::string>& instance_id) const;
  [[nodiscard]] protocol::ErrorCode check_arrival(const std::string& id,
                                                  const std::optional<std::string>& instance_id, bool classic,
                                                  const Step& step) const;
  [[nodiscard]] protocol::ErrorCode check_epoch(const std::string& id, std::int32_t epoch,
                                                const std::optional<PartitionSet>& owned) const;
  protocol::ErrorCode depart(const protocol::ConsumerGroupHeartbeatRequest& request, Step& step);
  void take_over_instance(const std::string& id, const std::optional<std::string>& instance_id, Step& step);
  // Records what the member says of itself, and moves it a step towards its target.
  Member& advance(const std::string& id, const MemberMetadata& profile,
                  const std::optional<PartitionSet>& owned, const GroupClient& client, Step& step);
  bool match_pattern(const std::string& pattern, const GroupClient& client, Step& step);
  void assign(Step& step);

  // In consumer_group_classic.cc.
  [[nodiscard]] protocol::ErrorCode check_classic(const std::string& id,
                                                  const std::optional<std::string>& instance_id,
                                                  std::int32_t generation) const;
  [[nodiscard]] bool can_advance(const Member& member) const;

  template <class Value>
  void write(Keyed<Value> record, Step& step) {
    apply(record);
    step.changes.emplace_back(std::move(record));
  }
  void erase_member(const std::string& id, Step& step);
  void expel(const std::vector<std::string>& ids, Step& step);
  void drop_unused_patterns(Step& step);
  void renew_session(Member& member, Step& step) const;
  [[nodiscard]] std::set<std::string> topics_of(const Member& member) const;
  [[nodiscard]] std::int64_t hash_topics(const TopicCatalog& topics) const;
  [[nodiscard]] std::string preferred_assignor(const GroupConfig& settings) const;

  std::string id_;
  GroupEpoch epoch_{.epoch = 1};  // Epoch 0 means a member that is joining.
  std::int32_t target_epoch_ = 1;
  std::map<std::string, Member> members_;
  std::map<std::string, Pattern> patterns_;
  StaticMembers static_members_;
  ProtocolTally classic_members_;
  std::multiset<PartitionId> held_;  // Assigned to some member, or being revoked.
  std::optional<std::int64_t> hashed_version_;
};

// The error of a request that is wrong whatever the group's state.
std::optional<protocol::ConsumerGroupHeartbeatResponse> check_heartbeat(
    const protocol::ConsumerGroupHeartbeatRequest& request, protocol::Version version,
    const GroupConfig& settings);

}  // namespace twinlog::engine
