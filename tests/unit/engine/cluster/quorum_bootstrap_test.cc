#include "engine/cluster/quorum_bootstrap.h"

#include <gtest/gtest.h>

#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

using enum QuorumStage;
using Kind = BootstrapAction::Kind;

QuorumStatusResponse node(QuorumStage stage, std::int32_t recoveries = 0) {
  const ClusterIdentity cluster =
      stage == formed || stage == alone ? ClusterIdentity{"id", "first"} : ClusterIdentity{};
  return {.cluster = cluster,
          .stage = stage,
          .voters = {BrokerId{1}, BrokerId{2}, BrokerId{3}},
          .recoveries = recoveries};
}

Kind action_of(const QuorumStatusResponse& own, const std::vector<QuorumStatusResponse>& others,
               bool wait_for_all = false) {
  return choose_bootstrap_action(own, others, 2, wait_for_all).kind;
}

TEST(Formation, NewControllersFoundAClusterWithAllOrAtLengthWithAMajority) {
  EXPECT_EQ(action_of(node(fresh), {node(fresh), node(bootstrapping)}, true), Kind::bootstrap);
  EXPECT_EQ(action_of(node(fresh), {node(fresh)}, true), Kind::wait);
  EXPECT_EQ(action_of(node(fresh), {node(fresh)}), Kind::bootstrap);
  EXPECT_EQ(action_of(node(fresh), {}), Kind::wait);
}

TEST(Formation, NothingIsFoundedOnDifferentListsOrBesideUsedDirectories) {
  QuorumStatusResponse other = node(fresh);
  other.voters.pop_back();
  EXPECT_EQ(action_of(node(fresh), {node(fresh), other}), Kind::wait);
  QuorumStatusResponse used = node(fresh);
  used.cluster = {"id", "first"};
  EXPECT_EQ(action_of(node(fresh), {node(fresh), used}), Kind::wait);
  EXPECT_EQ(action_of(used, {node(fresh), node(fresh)}), Kind::wait);
}

TEST(Formation, OneHolderOfTheMetadataOutweighsAnEmptyMajority) {
  EXPECT_EQ(action_of(node(fresh), {node(fresh), node(formed)}), Kind::join);
  EXPECT_EQ(action_of(node(fresh), {node(fresh), node(alone)}), Kind::join);
  EXPECT_EQ(action_of(node(alone), {node(fresh), node(fresh)}), Kind::use_file);
}

TEST(Formation, AFounderThatTheOthersWentOnWithoutJoinsThem) {
  QuorumStatusResponse own = node(bootstrapping);
  own.node = BrokerId{2};
  QuorumStatusResponse host = node(formed);
  host.members = host.voters;
  EXPECT_EQ(action_of(own, {host}), Kind::resume);
  std::erase(host.members, own.node);
  EXPECT_EQ(action_of(own, {host}), Kind::join);
}

TEST(Formation, TheLatestRecoveryWins) {
  EXPECT_EQ(action_of(node(formed), {node(formed)}), Kind::resume);
  EXPECT_EQ(action_of(node(formed), {node(formed), node(alone, 1)}), Kind::join);
  EXPECT_EQ(action_of(node(alone, 1), {node(formed), node(formed)}), Kind::use_file);
  EXPECT_THROW(action_of(node(alone), {node(formed)}), FatalError);
}

TEST(Formation, ANodeGivesWayToMostOthersButNotToOneStranger) {
  QuorumStatusResponse stranger = node(formed);
  stranger.cluster.nonce = "second";
  EXPECT_EQ(action_of(node(formed), {stranger}), Kind::resume);
  EXPECT_THROW(action_of(stranger, {node(formed), node(formed)}), FatalError);
}

}  // namespace
}  // namespace twinlog::engine
