#include "engine/cluster/quorum_bootstrap.h"

#include <gtest/gtest.h>

#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

using enum QuorumStage;
using Kind = Move::Kind;

GreetResponse node(QuorumStage stage, std::int32_t recoveries = 0) {
  const ClusterIdentity cluster =
      stage == formed || stage == alone ? ClusterIdentity{"id", "first"} : ClusterIdentity{};
  return {.cluster = cluster,
          .stage = stage,
          .voters = {BrokerId{1}, BrokerId{2}, BrokerId{3}},
          .recoveries = recoveries};
}

Kind move_of(const GreetResponse& own, const std::vector<GreetResponse>& others, bool patient = false) {
  return choose_move(own, others, 2, patient).kind;
}

TEST(Formation, NewControllersFoundAClusterWithAllOrAtLengthWithAMajority) {
  EXPECT_EQ(move_of(node(fresh), {node(fresh), node(founding)}, true), Kind::found);
  EXPECT_EQ(move_of(node(fresh), {node(fresh)}, true), Kind::wait);
  EXPECT_EQ(move_of(node(fresh), {node(fresh)}), Kind::found);
  EXPECT_EQ(move_of(node(fresh), {}), Kind::wait);
}

TEST(Formation, NothingIsFoundedOnDifferentListsOrBesideUsedFolders) {
  GreetResponse other = node(fresh);
  other.voters.pop_back();
  EXPECT_EQ(move_of(node(fresh), {node(fresh), other}), Kind::wait);
  GreetResponse used = node(fresh);
  used.cluster = {"id", "first"};
  EXPECT_EQ(move_of(node(fresh), {node(fresh), used}), Kind::wait);
  EXPECT_EQ(move_of(used, {node(fresh), node(fresh)}), Kind::wait);
}

TEST(Formation, OneHolderOfTheMetadataOutweighsAnEmptyMajority) {
  EXPECT_EQ(move_of(node(fresh), {node(fresh), node(formed)}), Kind::join);
  EXPECT_EQ(move_of(node(fresh), {node(fresh), node(alone)}), Kind::join);
  EXPECT_EQ(move_of(node(alone), {node(fresh), node(fresh)}), Kind::use_file);
}

TEST(Formation, AFounderThatTheOthersWentOnWithoutJoinsThem) {
  GreetResponse own = node(founding);
  own.node = BrokerId{2};
  GreetResponse host = node(formed);
  host.members = host.voters;
  EXPECT_EQ(move_of(own, {host}), Kind::resume);
  std::erase(host.members, own.node);
  EXPECT_EQ(move_of(own, {host}), Kind::join);
}

TEST(Formation, TheLatestRecoveryWins) {
  EXPECT_EQ(move_of(node(formed), {node(formed)}), Kind::resume);
  EXPECT_EQ(move_of(node(formed), {node(formed), node(alone, 1)}), Kind::join);
  EXPECT_EQ(move_of(node(alone, 1), {node(formed), node(formed)}), Kind::use_file);
  EXPECT_THROW(move_of(node(alone), {node(formed)}), Fatal);
}

TEST(Formation, ANodeGivesWayToMostOthersButNotToOneStranger) {
  GreetResponse stranger = node(formed);
  stranger.cluster.founding = "second";
  EXPECT_EQ(move_of(node(formed), {stranger}), Kind::resume);
  EXPECT_THROW(move_of(stranger, {node(formed), node(formed)}), Fatal);
}

}  // namespace
}  // namespace twinlog::engine
