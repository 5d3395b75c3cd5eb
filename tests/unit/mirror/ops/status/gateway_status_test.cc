#include "mirror/ops/status/gateway_status.h"

#include <gtest/gtest.h>

namespace twinlog::mirror {
namespace {

// Source offsets 0-9 lie somewhere in the target's 0-7, and 20-29 somewhere in 18-21.
LinkProgress with_two_holes(SourceOffset copied_from) {
  LinkProgress progress{{.copied_from = copied_from}};
  progress.map.append({{SourceOffset{0}, TargetOffset{0}, 0}, true});
  progress.add({SourceOffset{10}, TargetOffset{8}, 10});
  progress.map.append({{SourceOffset{20}, TargetOffset{18}, 0}, true});
  progress.add({SourceOffset{30}, TargetOffset{22}, 5});
  return progress;
}

TEST(PlacedCopies, CountOnlyTheHolesFromBeforeTheLinkCopiedEverything) {
  EXPECT_EQ(placed_copies(with_two_holes(SourceOffset{10}), TargetOffset{0}).unplaced, 8);
  EXPECT_EQ(placed_copies(with_two_holes(SourceOffset{30}), TargetOffset{0}).unplaced, 12);
  EXPECT_EQ(placed_copies(with_two_holes(SourceOffset{0}), TargetOffset{0}).unplaced, 0);
}

TEST(PlacedCopies, CountEveryHoleOfAProgressThatDoesNotSay) {
  EXPECT_EQ(placed_copies(with_two_holes({}), TargetOffset{0}).unplaced, 12);
}

}  // namespace
}  // namespace twinlog::mirror
