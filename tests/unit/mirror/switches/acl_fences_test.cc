#include "mirror/switches/acl_fences.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::PatternType;
using protocol::ResourceType;
using ::testing::HasSubstr;

client::Acl grant(const std::string& user, const std::string& topic,
                  PatternType pattern = PatternType::literal) {
  return {ResourceType::topic, topic, pattern, "User:" + user, "*", AclOperation::write,
          AclPermission::allow};
}

client::Acl denial(const std::string& user) {
  client::Acl acl = grant(user, "orders");
  acl.permission = AclPermission::deny;
  return acl;
}

TEST(AclFences, EveryWriterIsDeniedWhateverItsPatternAndNoMirrorIs) {
  const AclFences acls{{grant("literal", "orders"), grant("prefixed", "ord", PatternType::prefixed),
                        grant("all", "*"), grant("other", "users"), grant("mirror", "*"),
                        grant("second", "*"), grant("second", "mm2-", PatternType::prefixed)}};
  const AclFence fence = acls.wanted("orders", {"User:mirror"});
  EXPECT_EQ(fence.denials, (client::Acls{denial("literal"), denial("prefixed"), denial("all")}));
  EXPECT_EQ(fence.gap, "");
}

TEST(AclFences, TheOperatorsOwnDenialIsNoPartOfIt) {
  const AclFences acls{
      {grant("a", "*"), grant("b", "*"), denial("a"), denial("b"), fence_marker(denial("b"))}};
  EXPECT_EQ(acls.wanted("orders", {}).denials, client::Acls{denial("b")});
  EXPECT_EQ(acls.marked("orders"), client::Acls{denial("b")});
}

TEST(AclFences, WritersThatCannotBeNamedAreAGap) {
  EXPECT_THAT(AclFences{{grant("*", "orders")}}.wanted("orders", {}).gap, HasSubstr("everyone"));
  const AclFence open = AclFences{{}}.wanted("orders", {});
  EXPECT_THAT(open.gap, HasSubstr("allow.everyone.if.no.acl.found"));
  EXPECT_TRUE(open.denials.empty());
}

TEST(AclFences, AMirrorThatDoesNotKnowItsPrincipalSparesThoseWhoMayChangeAcls) {
  const client::Acl admin{ResourceType::cluster, "kafka-cluster",     PatternType::literal, "User:CN=x", "*",
                          AclOperation::alter,   AclPermission::allow};
  const AclFence fence = AclFences{{admin, grant("CN=x", "*"), grant("app", "*")}}.wanted("orders", {""});
  EXPECT_EQ(fence.denials, client::Acls{denial("app")});
  EXPECT_THAT(fence.gap, HasSubstr("User:CN=x may be the mirror's"));
}

}  // namespace
}  // namespace twinlog::mirror
