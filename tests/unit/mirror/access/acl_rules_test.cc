#include "mirror/access/acl_rules.h"

#include <gmock/gmock.h>

#include <random>

#include "mirror/access/quota_sync.h"

namespace twinlog::mirror {
namespace {

using client::Acl;
using protocol::AclOperation;
using protocol::AclPermission;
using protocol::PatternType;
using protocol::ResourceType;

const AclResource original{ResourceType::topic, "pay-in"};
const AclResource all_ids{ResourceType::transactional_id, ""};
const std::vector operations{
    AclOperation::read,  AclOperation::write,    AclOperation::create,           AclOperation::remove,
    AclOperation::alter, AclOperation::describe, AclOperation::describe_configs, AclOperation::alter_configs};

Acl grant(ResourceType type, std::string prefix, std::string principal,
          AclOperation operation = AclOperation::write) {
  return {type, std::move(prefix), PatternType::prefixed, std::move(principal),
          "*",  operation,         AclPermission::allow};
}

std::vector<Acl> random_acls(std::mt19937& random) {
  const auto one_of = [&]<class T>(std::vector<T> items) { return items[random() % items.size()]; };
  std::vector<Acl> acls(random() % 6);
  for (Acl& acl : acls) {
    acl = grant(ResourceType::topic, "pay-",
                one_of(std::vector<std::string>{"User:a", "User:b", "User:*", "User:mirror"}),
                random() % 4 == 0 ? AclOperation::all : one_of(operations));
    acl.host = one_of(std::vector<std::string>{"*", "*", "10.0.0.1"});
    acl.permission = random() % 3 == 0 ? AclPermission::deny : AclPermission::allow;
  }
  return acls;
}

TEST(AclRules, NobodyMayDoMoreToACopyAndAfterThePromotionMayDoTheSame) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random{seed};
    const std::vector<Acl> source = random_acls(random);
    const bool is_promoted = seed % 2 == 0;
    const client::Acls wanted =
        wanted_acls({{original, source}}, {{original, "A.pay-in", is_promoted}}, {.mirror = {"User:mirror"}});
    const std::vector<Acl> target = AclIndex{wanted}.on(ResourceType::topic, "A.pay-in");
    const auto binds_all = [](const Acl& acl) {
      return acl.permission == AclPermission::deny && acl.principal == every_user;
    };
    ASSERT_TRUE(std::ranges::none_of(target, binds_all));
    ASSERT_EQ(std::ranges::count(target, "User:mirror", &Acl::principal), 0);
    for (const AclOperation operation : operations) {
      const bool only_reads = operation == AclOperation::read || operation == AclOperation::describe ||
                              operation == AclOperation::describe_configs;
      const bool must_be_equal = (is_promoted || only_reads) && std::ranges::none_of(source, binds_all);
      for (const auto& [who, host] : {std::pair{"User:a", "*"}, {"User:b", "10.0.0.1"}, {"User:c", "*"}}) {
        const bool here = may(source, who, host, operation);
        const bool there = may(target, who, host, operation);
        ASSERT_TRUE(there ? here && (is_promoted || only_reads) : !here || !must_be_equal) << "seed " << seed;
      }
    }
  }
}

TEST(AclRules, TheMirrorKeepsItsAccessWhereAFirstAclWouldEndIt) {
  const ResourceAcls source{{original, {grant(ResourceType::topic, "pay-", "User:a", AclOperation::read)}}};
  const auto mirror_may_write = [&](bool may_allow_everyone) {
    const client::Acls wanted = wanted_acls(
        source, {{original, "copy"}}, {.mirror = {"User:mirror"}, .may_allow_everyone = may_allow_everyone});
    return may(AclIndex{wanted}.on(ResourceType::topic, "copy"), "User:mirror", "*", AclOperation::write);
  };
  EXPECT_TRUE(mirror_may_write(true));
  EXPECT_FALSE(mirror_may_write(false));
}

TEST(AclRules, TransactionalIdsGoToWritersUnlessTheTargetHasThemInUse) {
  const Acl ids = grant(ResourceType::transactional_id, "pay-", "User:a");
  const ResourceAcls source{{original, {grant(ResourceType::topic, "pay-", "User:a")}},
                            {all_ids, {ids, grant(ResourceType::transactional_id, "x", "User:b")}}};
  const auto granted = [&](bool is_promoted, const TargetAccess& target) {
    client::Acls wanted = wanted_acls(source, {{original, "copy", is_promoted}}, target);
    std::erase_if(wanted, [](const Acl& acl) { return acl.type == ResourceType::topic; });
    return wanted;
  };
  EXPECT_EQ(granted(true, {}), client::Acls{ids});
  EXPECT_TRUE(granted(false, {}).empty());
  EXPECT_TRUE(granted(true, {.own = {grant(ResourceType::transactional_id, "pay-local", "User:c")}}).empty());
  EXPECT_TRUE(granted(true, {.mirror_id_prefix = "pay-mm2-"}).empty());
}

TEST(AclRules, OnlyOurOwnAreRemoved) {
  const Acl ours = grant(ResourceType::topic, "a", "User:a");
  const Acl theirs = grant(ResourceType::topic, "b", "User:b");
  EXPECT_EQ(changes_to({}, {ours, theirs}, {ours}).removed, client::Acls{ours});
  EXPECT_TRUE(changes_to({theirs}, {theirs}, {}).empty());
}

TEST(QuotaChanges, WhatTheTargetHasSetItselfStays) {
  const QuotaName name{"app", std::nullopt, "producer_byte_rate"};
  EXPECT_EQ(quota_changes({{name, 1}}, {}, {}), (QuotaChanges{{name, 1}}));
  EXPECT_EQ(quota_changes({{name, 2}}, {{name, 1}}, {{name, 1}}), (QuotaChanges{{name, 2}}));
  EXPECT_EQ(quota_changes({}, {{name, 1}}, {{name, 1}}), (QuotaChanges{{name, std::nullopt}}));
  EXPECT_TRUE(quota_changes({{name, 2}}, {{name, 5}}, {{name, 1}}).empty());
  EXPECT_TRUE(quota_changes({}, {{name, 5}}, {{name, 1}}).empty());
}

}  // namespace
}  // namespace twinlog::mirror
