#include "mirror/ops/failover/table_merge.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

records::Record keyed(std::int64_t offset, std::string_view key) {
  return {.offset = Offset{offset}, .key = key};
}

TEST(TableMerge, TheSourcesLastValueGoesToTheTargetUnlessThatChangedTheKey) {
  TableMerge merge;
  merge.stayed_on_source(keyed(10, "a"));
  merge.stayed_on_source(keyed(11, "b"));
  merge.stayed_on_source(keyed(12, "a"));
  merge.copied_back(keyed(13, "b"));
  merge.changed_on_target(keyed(10, "b"));
  EXPECT_THAT(merge.for_target(), ElementsAre(Offset{12}));
  EXPECT_THAT(merge.for_source(), IsEmpty());
}

TEST(TableMerge, TheTargetsValueGoesHomeAgainAfterAStrayWrite) {
  TableMerge merge;
  merge.copied_back(keyed(10, "a"));
  merge.stayed_on_source(keyed(11, "a"));
  merge.changed_on_target(keyed(20, "a"));
  merge.changed_on_target(keyed(21, "other"));
  EXPECT_THAT(merge.for_target(), IsEmpty());
  EXPECT_THAT(merge.for_source(), ElementsAre(Offset{20}));
}

}  // namespace
}  // namespace twinlog::mirror
