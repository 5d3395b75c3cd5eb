#include "common/io/load_gauge.h"

#include <gtest/gtest.h>

namespace twinlog::io {
namespace {

TEST(LoadGauge, WorkIsHeavyAboveTwoFifthsOfTheLastPeriod) {
  const Instant start;
  LoadGauge gauge{start};
  gauge.add(Duration{40}, start + Duration{199});
  EXPECT_TRUE(gauge.is_heavy());
  gauge.add(Duration{40}, start + Duration{200});
  EXPECT_FALSE(gauge.is_heavy());
  gauge.add(Duration{81}, start + Duration{400});
  EXPECT_TRUE(gauge.is_heavy());
  gauge.add(Duration{81}, start + Duration{1400});
  EXPECT_FALSE(gauge.is_heavy());
}

}  // namespace
}  // namespace twinlog::io
