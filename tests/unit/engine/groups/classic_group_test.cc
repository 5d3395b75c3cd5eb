#include "tests/unit/engine/groups/shard_fixture.h"

namespace twinlog::engine {
namespace {

using Joined = protocol::JoinGroupResponse;

class ClassicGroupTest : public ShardTest {
 protected:
  // A stable group whose leader has the assignment "L" and whose follower has "F".
  std::pair<Joined, Joined> form_pair(const std::optional<std::string>& leader_instance = std::nullopt) {
    const Joined alone = joined(join(joining("", leader_instance)));
    const RequestId second = join(joining());
    const Joined leader = joined(join(joining(alone.member_id, leader_instance)));
    const Joined follower = joined(second);
    sync(leader, {{leader.member_id, Bytes{"L"}}, {follower.member_id, Bytes{"F"}}});
    sync(follower);
    return {leader, follower};
  }

  static protocol::JoinGroupRequest offering(const std::vector<std::string>& names) {
    protocol::JoinGroupRequest request = joining();
    request.protocol_type = "connect";
    request.protocols.clear();
    for (const std::string& name : names) request.protocols.push_back({name, Bytes{name}});
    return request;
  }
};

TEST_F(ClassicGroupTest, FollowerWaitsForTheLeadersAssignment) {
  const Joined alone = joined(join(joining()));
  const RequestId second = join(joining());
  EXPECT_FALSE(answered(second));
  EXPECT_EQ(heartbeat(alone), ErrorCode::rebalance_in_progress);

  const Joined leader = joined(join(joining(alone.member_id)));
  const Joined follower = joined(second);
  EXPECT_EQ(leader.generation_id, 2);
  EXPECT_EQ(follower.leader, leader.member_id);
  EXPECT_EQ(leader.members.size(), 2U);
  EXPECT_TRUE(follower.members.empty());
  EXPECT_EQ(heartbeat(alone), ErrorCode::illegal_generation);

  const RequestId waiting = sync(follower);
  EXPECT_FALSE(answered(waiting));
  EXPECT_TRUE(synced(sync(leader, {{follower.member_id, Bytes{"F"}}})).assignment.empty());
  EXPECT_EQ(synced(waiting).assignment.view(), "F");
}

TEST_F(ClassicGroupTest, AnIdThatIsNeverUsedHoldsARebalanceUpOnlyForItsSession) {
  const Joined first = joined(join(joining()));
  EXPECT_EQ(joined(join(joining(), 4)).error_code, ErrorCode::member_id_required);
  const RequestId second = join(joining(joined(join(joining(), 4)).member_id), 4);
  join(joining(first.member_id));
  EXPECT_FALSE(answered(second));
  pass(seconds{10});
  EXPECT_EQ(joined(second).generation_id, 2);
}

TEST_F(ClassicGroupTest, FirstRebalanceGathersMembersButNotPastTheRebalanceTimeout) {
  settings.initial_rebalance_delay = seconds{3};
  const RequestId first = join(joining());
  for (int i = 0; i < 14; ++i) {
    pass(seconds{2});
    join(joining());
  }
  EXPECT_FALSE(answered(first));
  pass(seconds{2});
  EXPECT_EQ(joined(first).members.size(), 15U);
}

TEST_F(ClassicGroupTest, SilentMemberIsRemovedWhenItsSessionEnds) {
  const auto [leader, follower] = form_pair();
  pass(seconds{9});
  EXPECT_EQ(heartbeat(follower), ErrorCode::none);
  pass(seconds{1});
  EXPECT_EQ(heartbeat(leader), ErrorCode::unknown_member_id);
  EXPECT_EQ(joined(join(joining(follower.member_id))).leader, follower.member_id);
}

TEST_F(ClassicGroupTest, HeartbeatsDoNotSaveAMemberThatNeverJoinsAgain) {
  const auto [leader, follower] = form_pair();
  const RequestId rejoin = join(joining(leader.member_id));
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(heartbeat(follower), ErrorCode::rebalance_in_progress);
    pass(seconds{5});
  }
  EXPECT_EQ(joined(rejoin).members.size(), 1U);
}

TEST_F(ClassicGroupTest, HeartbeatsDoNotSaveALeaderThatNeverAssigns) {
  const auto [first, second] = form_pair();
  const RequestId rejoin = join(joining(first.member_id));
  const RequestId waiting = sync(joined(join(joining(second.member_id))));
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(heartbeat(joined(rejoin)), ErrorCode::none);
    pass(seconds{5});
  }
  EXPECT_EQ(synced(waiting).error_code, ErrorCode::rebalance_in_progress);
  EXPECT_EQ(heartbeat(joined(rejoin)), ErrorCode::unknown_member_id);
}

TEST_F(ClassicGroupTest, FollowerRebalancesOnlyIfItsSubscriptionChanged) {
  const auto [leader, follower] = form_pair();
  EXPECT_EQ(joined(join(joining(follower.member_id))).generation_id, follower.generation_id);
  EXPECT_EQ(heartbeat(leader), ErrorCode::none);
  join(joining(follower.member_id, std::nullopt, {1}));
  EXPECT_EQ(heartbeat(leader), ErrorCode::rebalance_in_progress);
}

TEST_F(ClassicGroupTest, MembersVoteAmongTheProtocolsThatAllOffer) {
  settings.initial_rebalance_delay = seconds{1};
  const RequestId leader = join(offering({"only-mine", "eager", "sessioned"}));
  join(offering({"sessioned", "eager"}));
  join(offering({"sessioned", "sessioned", "eager"}));
  EXPECT_EQ(joined(join(offering({"only-mine"}))).error_code, ErrorCode::inconsistent_group_protocol);
  EXPECT_EQ(joined(join(joining())).error_code, ErrorCode::inconsistent_group_protocol);
  pass(seconds{1});
  EXPECT_EQ(joined(leader).protocol_name, "sessioned");
  EXPECT_EQ(joined(leader).members.at(0).metadata.view(), "sessioned");
}

TEST_F(ClassicGroupTest, StaticLeaderReturnsWithoutARebalanceAndFencesItsPredecessor) {
  const auto [old, follower] = form_pair("host-1");
  const Joined back = joined(join(joining("", "host-1"), 9));
  EXPECT_TRUE(back.skip_assignment);
  EXPECT_EQ(synced(sync(back)).assignment.view(), "L");
  EXPECT_EQ(heartbeat(follower), ErrorCode::none);
  restart();
  EXPECT_EQ(heartbeat(old, "host-1"), ErrorCode::fenced_instance_id);
  EXPECT_EQ(heartbeat(back, "host-1"), ErrorCode::none);

  const Joined older_client = joined(join(joining("", "host-1"), 5));
  EXPECT_NE(older_client.leader, older_client.member_id);
}

TEST_F(ClassicGroupTest, OperatorRemovesAStaticMemberByItsInstanceId) {
  const auto [leader, follower] = form_pair("host-1");
  EXPECT_EQ(leave({"", "host-2"}), ErrorCode::unknown_member_id);
  EXPECT_EQ(leave({follower.member_id, "host-1"}), ErrorCode::fenced_instance_id);
  EXPECT_EQ(leave({"", "host-1"}), ErrorCode::none);
  EXPECT_EQ(heartbeat(follower), ErrorCode::rebalance_in_progress);
}

TEST_F(ClassicGroupTest, RestartKeepsAssignmentsAndStartsSessionsAfresh) {
  const auto [leader, follower] = form_pair();
  pass(seconds{9});
  restart();
  pass(seconds{9});
  EXPECT_EQ(synced(sync(follower)).assignment.view(), "F");
  pass(seconds{10});
  restart();
  EXPECT_EQ(state(), "Empty");
  EXPECT_GT(joined(join(joining())).generation_id, leader.generation_id);
}

TEST_F(ClassicGroupTest, SecondRequestOfAMemberReleasesItsFirst) {
  const auto [leader, follower] = form_pair();
  const RequestId first = join(joining(leader.member_id));
  const RequestId second = join(joining(leader.member_id));
  EXPECT_EQ(joined(first).error_code, ErrorCode::rebalance_in_progress);
  EXPECT_EQ(leave({leader.member_id}), ErrorCode::none);
  EXPECT_EQ(joined(second).error_code, ErrorCode::unknown_member_id);
}

TEST_F(ClassicGroupTest, LimitsAreEnforcedButAFullGroupTakesItsStaticMemberBack) {
  settings.max_size = 2;
  form_pair("host-1");
  EXPECT_EQ(joined(join(joining())).error_code, ErrorCode::group_max_size_reached);
  EXPECT_EQ(joined(join(joining("", "host-1"), 9)).error_code, ErrorCode::none);
  protocol::JoinGroupRequest hasty = joining();
  hasty.session_timeout_ms = 5999;
  EXPECT_EQ(joined(join(hasty)).error_code, ErrorCode::invalid_session_timeout);
}

TEST_F(ClassicGroupTest, OnlyTheCurrentGenerationCommits) {
  const auto [leader, follower] = form_pair();
  const TopicPartition orders{"orders", 0};
  const Committer member{.member_id = leader.member_id, .generation = leader.generation_id};
  EXPECT_EQ(commit(orders, 1), ErrorCode::unknown_member_id);
  const RequestId rejoin = join(joining(leader.member_id));
  EXPECT_EQ(commit(orders, 1, member), ErrorCode::none);  // As it gives its partitions up.
  join(joining(follower.member_id));
  EXPECT_EQ(commit(orders, 2, member), ErrorCode::illegal_generation);
  EXPECT_EQ(commit(orders, 2, member, ProducerId{7}), ErrorCode::illegal_generation);
  EXPECT_EQ(commit(orders, 2, {.member_id = leader.member_id, .generation = joined(rejoin).generation_id}),
            ErrorCode::rebalance_in_progress);
}

}  // namespace
}  // namespace twinlog::engine
