#include "mirror/worker/slot_assignor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace twinlog::mirror {
namespace {

std::size_t links_in(const Slots& share) { return share.size() - share.count(leader_slot); }

void expect_fair_and_whole(const std::vector<Slots>& shares) {
  std::multiset<Slot> all;
  for (const Slots& share : shares) all.insert(share.begin(), share.end());
  EXPECT_EQ(all.size(), slot_count);
  EXPECT_EQ(Slots(all.begin(), all.end()).size(), slot_count);
  EXPECT_LE(
      links_in(std::ranges::max(shares, {}, links_in)) - links_in(std::ranges::min(shares, {}, links_in)), 1);
}

TEST(ShareOut, MembersThatComeAndGoMoveOnlyWhatTheyTakeOrLeave) {
  std::mt19937 random{1};
  std::vector<Slots> held = assign_slots({{}});
  for (int change = 0; change < 500; ++change) {
    const bool joins = held.size() == 1 || random() % 5 < 3;
    const auto place = held.begin() + static_cast<std::ptrdiff_t>(random() % held.size());
    joins ? held.emplace(place) : held.erase(place);
    const std::vector<Slots> shares = assign_slots(held);
    expect_fair_and_whole(shares);
    for (std::size_t member = 0; member < held.size(); ++member) {
      const bool shrinks = joins && !held[member].empty();
      ASSERT_TRUE(shrinks ? std::ranges::includes(held[member], shares[member])
                          : std::ranges::includes(shares[member], held[member]))
          << change;
    }
    held = shares;
  }
}

TEST(ShareOut, EveryWorkerGetsPartOfATopicWithTwoPartitionsForEach) {
  std::vector<Slots> shares;
  for (std::int32_t members = 1; members <= 3; ++members) {
    shares.emplace_back();
    shares = assign_slots(shares);
    for (std::int32_t first = 0; first < link_slot_count; ++first) {
      for (const Slots& share : shares) {
        std::size_t count = 0;
        for (std::int32_t partition = 0; partition < 2 * members; ++partition)
          count += share.count(Slot{(first + partition) % link_slot_count});
        EXPECT_GT(count, 0) << members << " members, from slot " << first;
      }
    }
  }
}

TEST(ShareOut, SlotsThatTwoMembersNameGoToOne) {
  const Slots all = assign_slots({{}}).front();
  expect_fair_and_whole(assign_slots({all, all, {Slot{900}}}));
}

}  // namespace
}  // namespace twinlog::mirror
