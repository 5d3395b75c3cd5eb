#pragma once

#include <map>
#include <set>
#include <string>
#include <variant>

#include "common/protocol/messages/list_groups.h"
#include "common/protocol/messages/offset_delete.h"
#include "common/protocol/messages/offset_fetch.h"
#include "engine/groups/classic_group.h"
#include "engine/groups/consumer_group.h"
#include "engine/groups/group_offsets.h"
#include "engine/groups/step.h"
#include "engine/groups/streams_group.h"

namespace twinlog::engine {

// The groups that one partition of __consumer_offsets stores. It does no I/O and reads no clock:
// see Step for its owner's duties. Not thread-safe.
// As in Kafka, the group with the empty id can keep offsets but have no members.
class GroupShard {
 public:
  // For a replay, and for a step's proposals once they are stored.
  // `transaction` is unknown for a record outside one.
  void apply(const GroupRecord& record, ProducerId transaction = {});
  void end_transaction(ProducerId transaction, bool committed);
  // Starts the members' sessions, once the replay is over.
  void resume(Step& step);

  // When tick() next has something to look at.
  [[nodiscard]] Instant next_tick() const { return timers_.empty() ? no_deadline : timers_.begin()->first; }
  void tick(Step& step);

  // Each of these two responds to its request id, in this step or a later one.
  void join(const protocol::JoinGroupRequest& request, const GroupClient& client, RequestId request_id,
            Step& step);
  void sync(const protocol::SyncGroupRequest& request, RequestId request_id, Step& step);
  protocol::ErrorCode heartbeat(const protocol::HeartbeatRequest& request, Step& step);
  protocol::LeaveGroupResponse leave(const protocol::LeaveGroupRequest& request, Step& step);
  // Call these two after check_heartbeat().
  protocol::ConsumerGroupHeartbeatResponse heartbeat(const protocol::ConsumerGroupHeartbeatRequest& request,
                                                     const GroupClient& client, Step& step);
  StreamsHeartbeatResult heartbeat(const protocol::StreamsGroupHeartbeatRequest& request,
                                   const GroupClient& client, Step& step);

  // In group_shard_offsets.cc.
  struct Commit {
    TopicPartition partition;
    CommittedOffset value;
  };
  // An error for each commit.
  std::vector<protocol::ErrorCode> commit(const std::string& group_id, const Committer& committer,
                                          const std::vector<Commit>& commits, Step& step);
  [[nodiscard]] protocol::OffsetFetchResponse::Group fetch(const protocol::OffsetFetchRequest::Group& request,
                                                           bool require_stable, const Step& step) const;
  // Deletes those of `topics` that have no error yet, or gives them one. Returns the error for the group.
  protocol::ErrorCode delete_offsets(const std::string& group_id,
                                     std::vector<protocol::OffsetDeleteResponse::Topic>& topics,
                                     Step& step) const;
  protocol::ErrorCode delete_group(const std::string& group_id, Step& step) const;
  // Removes offsets that are past their retention or whose topics are gone, and groups with nothing left.
  void expire(Step& step) const;

  void list(std::vector<protocol::ListGroupsResponse::Group>& listed) const;
  // Nothing unless the group exists and is of that kind.
  template <class Kind>
  [[nodiscard]] const Kind* find(const std::string& group_id) const {
    const auto group = groups_.find(group_id);
    return group == groups_.end() ? nullptr : std::get_if<Kind>(&group->second.members);
  }

 private:
  struct Group {
    explicit Group(const std::string& id) : members(ClassicGroup{id}) {}
    [[nodiscard]] bool empty() const {
      return std::visit([](const auto& kind) { return kind.empty(); }, members);
    }

    std::variant<ClassicGroup, ConsumerGroup, StreamsGroup> members;
    GroupOffsets offsets;
    Instant wake = no_deadline;  // Its entry in `timers_`.
  };

  Group& find_or_create(const std::string& id) { return groups_.try_emplace(id, id).first->second; }
  void replay(const Keyed<CommittedOffset>& record, ProducerId transaction);
  void replay(const Keyed<ClassicGeneration>& record, ProducerId transaction);
  template <class Value>
  void replay(const Keyed<Value>& record, ProducerId transaction);
  void forget_members(const std::string& id);
  // Follows every change to a group's members.
  void after_member_change(const std::string& id, Group& group, Step& step);
  static bool make_consumer_group(const std::string& id, Group& group, Step& step);
  static void add_tombstones(const std::string& id, const Group& group, std::vector<GroupRecord>& records);
  static std::optional<std::set<std::string>> topics_in_use(const Group& group);
  static void expire(const std::string& id, const Group& group, Step& step);

  std::map<std::string, Group> groups_;
  std::set<std::pair<Instant, std::string>> timers_;
  std::map<ProducerId, std::set<std::string>> groups_in_transaction_;
};

}  // namespace twinlog::engine
