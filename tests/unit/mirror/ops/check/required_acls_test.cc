#include "mirror/ops/check/required_acls.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::ResourceType;
using ::testing::EndsWith;

const client::SiteSettings site{.alias = "A", .bootstrap = {{"a", 1}}};

Need reading(Resource resource) {
  return {std::move(resource), operations({AclOperation::read}), Severity::error, "read"};
}

TEST(Rights, APatternNeedsTheNarrowestGrantThatCoversIt) {
  const auto topic = [](std::string_view pattern) { return resource_for(ResourceType::topic, pattern); };
  EXPECT_EQ(topic("pay.eu"), (Resource{.name = "pay.eu"}));
  EXPECT_EQ(topic(R"(^pay\.eu$)"), (Resource{.name = "pay.eu"}));
  EXPECT_EQ(topic("pay-.*"), (Resource{.name = "pay-", .is_prefix = true}));
  EXPECT_EQ(topic("pays?"), (Resource{.name = "pay", .is_prefix = true}));
  EXPECT_EQ(topic("pay|ship"), (Resource{.is_prefix = true}));
  EXPECT_EQ(topic(".*"), (Resource{.is_prefix = true}));
}

TEST(Rights, LikeNeedsShareACommandOfBoundedLength) {
  const std::vector<Problem> two = grants_for(site, {reading({.name = "b"}), reading({.name = "a"})});
  ASSERT_EQ(two.size(), 1);
  EXPECT_THAT(two[0].message,
              EndsWith("kafka-acls.sh --bootstrap-server a:1 --add --allow-principal User:ANONYMOUS "
                       "--operation Read --topic a --topic b"));
  std::vector<Need> many;
  many.reserve(101);
  for (int count = 0; count < 101; ++count) many.push_back(reading({.name = std::to_string(count)}));
  EXPECT_EQ(grants_for(site, many).size(), 2);
}

TEST(Rights, NamesStayTextInAShell) {
  EXPECT_THAT(grants_for(site, {reading({ResourceType::group, "it's $(x)"})}).at(0).message,
              EndsWith(R"--(--group 'it'\''s $(x)')--"));
  EXPECT_THAT(grants_for(site, {reading({.is_prefix = true})}).at(0).message, EndsWith("Read --topic '*'"));
}

}  // namespace
}  // namespace twinlog::mirror
