#include <gmock/gmock.h>

#include "mirror/sync/acl_sync.h"
#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;

FlowSettings flow_from(const std::string& source, NamingPolicy policy = NamingPolicy::prefixed) {
  return {.source_alias = source,
          .target_alias = "B",
          .topics = {.naming = {policy, source, "B"}, .filter = {{".*"}, {"private"}}},
          .topic_configs = {{".*"}, {"min.insync.replicas"}}};
}

bool commits(std::int64_t current, OurCommit ours, std::int64_t translated) {
  return choose_commit(TargetOffset{current}, ours, TargetOffset{translated}).commits;
}

TEST(ChooseCommit, OurOwnPositionFollowsTheSourceBothWays) {
  const OurCommit ours{TargetOffset{50}};
  EXPECT_TRUE(commits(-1, {}, 0));
  EXPECT_TRUE(commits(50, ours, 60));
  EXPECT_TRUE(commits(50, ours, 10));
  EXPECT_FALSE(commits(50, ours, 50));
}

TEST(CarryBack, PassesNoRecordThatWasLeftUncopied) {
  LinkProgress progress;
  progress.add({SourceOffset{7}, TargetOffset{0}, 10});
  EXPECT_TRUE(passes_uncopied(SourceOffset{2}, SourceOffset{12}, progress, true));
  EXPECT_FALSE(passes_uncopied(SourceOffset{7}, SourceOffset{12}, progress, true));
  EXPECT_FALSE(passes_uncopied(SourceOffset{2}, SourceOffset{12}, progress, false));
  progress.position.passed_first = SourceOffset{17};
  progress.position.passed_end = SourceOffset{30};
  EXPECT_FALSE(passes_uncopied(SourceOffset{8}, SourceOffset{17}, progress, false));
  EXPECT_TRUE(passes_uncopied(SourceOffset{8}, SourceOffset{31}, progress, false));
  EXPECT_FALSE(passes_uncopied(SourceOffset{30}, SourceOffset{31}, progress, false));
}

TEST(ChooseCommit, TheGroupsOwnProgressIsNeverLowered) {
  const OurCommit ours{TargetOffset{50}};
  EXPECT_FALSE(commits(80, ours, 60));
  EXPECT_TRUE(commits(80, ours, 90));
  EXPECT_EQ(choose_commit(TargetOffset{80}, ours, TargetOffset{60}).ours, OurCommit{});
}

TEST(ChooseCommit, AfterACommitOfUnknownOutcomeOnlyTheValueFoundStaysOurs) {
  const OurCommit unsure{TargetOffset{10}, TargetOffset{50}};
  EXPECT_TRUE(commits(50, unsure, 10));
  EXPECT_EQ(choose_commit(TargetOffset{10}, unsure, TargetOffset{10}).ours, OurCommit{TargetOffset{10}});
}

TEST(NextCheckpoint, IsWrittenOnlyWhenItAddsSomething) {
  LinkProgress progress;
  const mm2::Checkpoint wanted{"g", {"A.t", 0}, SourceOffset{70}};
  EXPECT_EQ(next_checkpoint(wanted, progress, nullptr), std::nullopt);

  progress.map.append({{SourceOffset{0}, TargetOffset{0}, 0}, true});
  progress.add({SourceOffset{100}, TargetOffset{100}, 10});
  mm2::Checkpoint last = next_checkpoint(wanted, progress, nullptr).value_or(wanted);
  EXPECT_EQ(last.downstream, TargetOffset{0});
  EXPECT_EQ(next_checkpoint(wanted, progress, &last), std::nullopt);

  last.downstream = TargetOffset{65};  // As MirrorMaker 2 left it.
  EXPECT_EQ(next_checkpoint(wanted, progress, &last), std::nullopt);
  last.upstream = SourceOffset{71};  // The group has rewound since.
  EXPECT_NE(next_checkpoint(wanted, progress, &last), std::nullopt);
}

TEST(RemoteAcl, NobodyGainsTheRightToWriteACopy) {
  const TopicPolicy policy{flow_from("A").topics};
  const auto acl = [](const char* topic, AclOperation operation, AclPermission permission) {
    return client::Acl{protocol::ResourceType::topic,
                       topic,
                       protocol::PatternType::literal,
                       "User:app",
                       "*",
                       operation,
                       permission};
  };
  EXPECT_EQ(remote_acl(acl("t", AclOperation::write, AclPermission::allow), policy), std::nullopt);
  EXPECT_EQ(remote_acl(acl("private", AclOperation::read, AclPermission::allow), policy), std::nullopt);
  EXPECT_EQ(remote_acl(acl("t", AclOperation::all, AclPermission::allow), policy),
            acl("A.t", AclOperation::read, AclPermission::allow));
  EXPECT_EQ(remote_acl(acl("*", AclOperation::all, AclPermission::deny), policy),
            acl("A.*", AclOperation::all, AclPermission::deny));
}

}  // namespace
}  // namespace twinlog::mirror
