#include "mirror/pipeline/request_limit.h"

#include <gtest/gtest.h>

namespace twinlog::mirror {
namespace {

TEST(RequestLimit, FallsOnlyWhenASizeThatNeverPassedEndsTwoConnections) {
  const Instant now{};
  RequestLimit limit{std::nullopt};
  EXPECT_FALSE(limit.note_disconnect(900'000, now));
  limit.note_response(900'000);
  for (int outage = 0; outage < 3; ++outage) EXPECT_FALSE(limit.note_disconnect(900'000, now));
  EXPECT_FALSE(limit.note_disconnect(4'000'000, now));
  EXPECT_EQ(limit.bytes(now), std::nullopt);

  EXPECT_TRUE(limit.note_disconnect(4'000'000, now));
  EXPECT_EQ(limit.bytes(now), 2'000'000U);
  EXPECT_TRUE(limit.note_disconnect(1'500'000, now));
  EXPECT_EQ(limit.bytes(now), 900'000U);
  EXPECT_EQ(limit.bytes(now + RequestLimit::memory), std::nullopt);
}

TEST(RequestLimit, NeverRisesAboveWhatIsStated) {
  RequestLimit limit{100'000};
  for (int tries = 0; tries < 3; ++tries) EXPECT_FALSE(limit.note_disconnect(4'000'000, {}));
  EXPECT_EQ(limit.bytes({}), 100'000U);
}

}  // namespace
}  // namespace twinlog::mirror
