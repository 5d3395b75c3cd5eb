#include "mirror/worker/claim_rules.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using namespace std::chrono_literals;

class Moves : public testing::Test {
 protected:
  static constexpr Slot slot{3};
  static Instant at(Duration time) { return Instant{} + time; }
  static Claim by(const std::string& worker, std::int64_t incarnation) {
    return {Generation{1}, Incarnation{incarnation}, worker};
  }
  static GroupView view(bool is_assigned, Duration confirmed, std::set<std::string> live = {"me", "other"}) {
    return {is_assigned ? Slots{slot} : Slots{}, std::move(live), at(0s), at(confirmed)};
  }
  // The claim was first seen after one second.
  static ClaimAction move(const Claim& claim, const std::optional<GroupView>& group, Duration now = 2s,
                          bool at_start = false) {
    return choose_claim_action(slot, {claim, at(1s), at_start}, {"me", Incarnation{1}, 10s}, group, at(now));
  }
};

TEST_F(Moves, AFreeSlotIsLeftToItsAssigneeOnlyForAWhile) {
  EXPECT_EQ(move({}, std::nullopt), ClaimAction::hold);
  EXPECT_EQ(move({}, view(true, 0s)), ClaimAction::hold);
  EXPECT_EQ(move({}, view(false, 2s)), ClaimAction::leave);
  EXPECT_EQ(move({}, view(false, 2s), 5s), ClaimAction::hold);
}

TEST_F(Moves, ASlotIsReleasedOnlyOnNewsThatCameAfterItsClaim) {
  EXPECT_EQ(move(by("me", 1), std::nullopt), ClaimAction::hold);
  EXPECT_EQ(move(by("me", 1), view(false, 0s), 60s), ClaimAction::hold);
  EXPECT_EQ(move(by("me", 1), view(false, 2s)), ClaimAction::release);
}

TEST_F(Moves, ADeadPredecessorsSlotIsTakenAtOnce) {
  EXPECT_EQ(move(by("me", 2), std::nullopt, 1s, true), ClaimAction::hold);
  EXPECT_EQ(move(by("me", 2), std::nullopt, 1s, false), ClaimAction::leave);
}

TEST_F(Moves, ALiveHolderHasASessionTimeoutToRelease) {
  EXPECT_EQ(move(by("other", 2), view(true, 2s, {"me"})), ClaimAction::hold);
  EXPECT_EQ(move(by("other", 2), view(true, 10s), 10s), ClaimAction::leave);
  EXPECT_EQ(move(by("other", 2), view(true, 12s), 12s), ClaimAction::hold);
}

TEST_F(Moves, AWorkerThatWasOutOfTouchTakesNothingBack) {
  EXPECT_EQ(move(by("other", 2), view(true, 0s, {"me"}), 60s), ClaimAction::leave);
}

TEST(Fencing, CoversEveryHolderThatDidNotRelease) {
  const std::vector<Claim> claims{{Generation{1}, Incarnation{1}, "released", "a"},
                                  {Generation{2}, Incarnation{1}},
                                  {Generation{3}, Incarnation{2}, "frozen", "b"},
                                  {Generation{3}, Incarnation{3}, "lost the race", "c"},
                                  {Generation{4}, Incarnation{4}, "died before it fenced", "d"},
                                  {Generation{5}, Incarnation{5}, "me", "e"}};
  EXPECT_THAT(ids_to_fence(claims, Incarnation{5}), testing::ElementsAre("b", "d"));
}

}  // namespace
}  // namespace twinlog::mirror
