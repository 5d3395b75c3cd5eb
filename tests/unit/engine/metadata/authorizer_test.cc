#include "engine/metadata/authorizer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace twinlog::engine {
namespace {

using protocol::PatternType;
using protocol::ResourceType;
using enum protocol::AclOperation;
constexpr auto allow = protocol::AclPermission::allow;
constexpr auto deny = protocol::AclPermission::deny;
constexpr auto literal = PatternType::literal;
constexpr auto prefixed = PatternType::prefixed;
constexpr auto topic = ResourceType::topic;

struct AuthorizerTest : testing::Test {
  AccessConfig config{.authorizer = "on", .super_users = "User:CN=root,O=x; User:admin"};
  std::set<Acl> acls;
  Authorizer alice{config, acls, "User:alice", "10.0.0.1"};
};

TEST_F(AuthorizerTest, ADenialBeatsAnAllowanceButNotASuperUser) {
  acls = {{topic, literal, "*", "User:*", "*", all, allow},
          {topic, prefixed, "pay", "User:*", "*", read, deny}};
  EXPECT_TRUE(alice.allow(read, topic, "pa"));
  EXPECT_FALSE(alice.allow(read, topic, "payments"));
  EXPECT_TRUE(alice.allow(describe, topic, "payments"));
  EXPECT_FALSE(alice.allow(read, ResourceType::group, "pa"));
  for (const char* name : {"User:admin", "User:CN=root,O=x"}) {
    EXPECT_TRUE(Authorizer(config, acls, name, "").allow(read, topic, "payments")) << name;
  }
}

TEST_F(AuthorizerTest, UsingImpliesSeeingOnlyForTheNamedUserAndHost) {
  acls = {{topic, literal, "t", "User:alice", "10.0.0.1", write, allow}};
  EXPECT_TRUE(alice.allow(describe, topic, "t"));
  EXPECT_FALSE(alice.allow(read, topic, "t"));
  EXPECT_FALSE(alice.allow(describe_configs, topic, "t"));
  EXPECT_FALSE(Authorizer(config, acls, "User:alice", "10.0.0.2").allow(write, topic, "t"));
  EXPECT_FALSE(Authorizer(config, acls, "User:bob", "10.0.0.1").allow(write, topic, "t"));
}

TEST_F(AuthorizerTest, TheOpenDefaultEndsWhereAnybodyHasAnAcl) {
  config.allow_if_no_acl = true;
  acls = {{topic, literal, "t", "User:bob", "*", read, allow}};
  EXPECT_TRUE(alice.allow(write, topic, "u"));
  EXPECT_FALSE(alice.allow(write, topic, "t"));
}

TEST_F(AuthorizerTest, SomeTopicNeedsAnAllowanceThatNoDenialCovers) {
  EXPECT_FALSE(alice.allow_on_some(write, topic));
  acls = {{topic, prefixed, "ab", "User:alice", "*", write, allow},
          {topic, literal, "ab", "User:alice", "*", write, deny}};
  EXPECT_TRUE(alice.allow_on_some(write, topic));
  acls.insert({topic, prefixed, "a", "User:alice", "*", all, deny});
  EXPECT_FALSE(alice.allow_on_some(write, topic));
}

TEST_F(AuthorizerTest, TheIndexedSearchAgreesWithLookingAtEveryAcl) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random{seed};
    const auto word = [&] {
      std::string made(1 + (random() % 4), 'a');
      for (char& letter : made) letter = "abc"[random() % 3];
      return made;
    };
    acls.clear();
    for (int i = 0; i < 12; ++i) {
      acls.insert({random() % 4 == 0 ? ResourceType::group : topic, random() % 3 == 0 ? literal : prefixed,
                   word(), "User:alice", "*", read, random() % 4 == 0 ? deny : allow});
    }
    for (int i = 0; i < 20; ++i) {
      const std::string name = word();
      const auto any_acl = [&](protocol::AclPermission permission) {
        const AclFilter filter{topic, PatternType::match, name, {}, {}, read, permission};
        return std::ranges::any_of(acls, [&](const Acl& acl) { return filter.matches(acl); });
      };
      ASSERT_EQ(alice.allow(read, topic, name), any_acl(allow) && !any_acl(deny)) << seed << ' ' << name;
    }
  }
}

}  // namespace
}  // namespace twinlog::engine
