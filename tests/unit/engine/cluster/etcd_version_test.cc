#include "engine/cluster/etcd_version.h"

#include <gmock/gmock.h>

namespace twinlog::engine {
namespace {

using testing::HasSubstr;
using testing::Optional;

TEST(EtcdVersion, IsReadFromTheProgramsOutput) {
  EXPECT_EQ(parse_etcd_version("a warning\netcd Version: 3.5.16\nGit SHA: 1"), (EtcdVersion{3, 5, 16}));
  for (const char* text : {"", "etcd Version:", "etcd Version: 3.5", "etcd Version: new"})
    EXPECT_EQ(parse_etcd_version(text), std::nullopt);
}

TEST(EtcdVersion, OnlySafeStepsPass) {
  const auto step = [](EtcdVersion from, EtcdVersion to) { return etcd_version_problem(from, to); };
  EXPECT_EQ(step({3, 4, 23}, {3, 5, 16}), std::nullopt);
  EXPECT_EQ(step({3, 5, 16}, {3, 5, 9}), std::nullopt);
  EXPECT_EQ(step({3, 5, 20}, {3, 6, 1}), std::nullopt);
  EXPECT_THAT(step({3, 5, 19}, {3, 6, 1}), Optional(HasSubstr("learners")));
  EXPECT_THAT(step({3, 4, 23}, {3, 6, 1}), Optional(HasSubstr("latest 3.5")));
  EXPECT_THAT(step({3, 5, 0}, {3, 4, 23}), Optional(HasSubstr("newer")));
  EXPECT_THAT(etcd_version_problem({}, {3, 3, 25}), Optional(HasSubstr("3.4 or later")));
}

}  // namespace

}  // namespace twinlog::engine
