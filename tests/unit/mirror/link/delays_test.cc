#include "mirror/link/delays.h"

#include <gtest/gtest.h>

namespace twinlog::mirror {
namespace {

using std::chrono::seconds;

TEST(Delays, SumsLastAndExtremesFade) {
  const Timestamp start{Delays::window * 1000};
  Delays delays;
  EXPECT_FALSE(delays.recent(start));
  delays.add({seconds{-5}, seconds{8}}, 10, start);
  delays.add({seconds{2}, seconds{2}}, 1, start + Delays::window);
  EXPECT_EQ(delays.recent(start + Delays::window).value().least, seconds{0});
  EXPECT_EQ(delays.recent(start + Delays::window).value().most, seconds{8});
  EXPECT_EQ(delays.recent(start + 2 * Delays::window).value().most, seconds{2});
  EXPECT_FALSE(delays.recent(start + 3 * Delays::window));
  EXPECT_EQ(delays.count(), 11);
  EXPECT_EQ(delays.sum_seconds(), 42);
}

}  // namespace
}  // namespace twinlog::mirror
