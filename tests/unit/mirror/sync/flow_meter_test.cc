#include "mirror/sync/flow_meter.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

MeteredLink metered_at(std::int64_t next, std::optional<std::int64_t> lag = 0) {
  return {.next = SourceOffset{next}, .lag = lag, .is_followed = true};
}

class FlowMeterTest : public testing::Test {
 protected:
  FlowSample sample(const std::vector<MeteredLink>& by_partition) {
    MeteredLinks links;
    for (const MeteredLink& link : by_partition) links[{"t", static_cast<std::int32_t>(links.size())}] = link;
    return meter.sample(links, now += FlowMeter::interval, {});
  }

  FlowMeter meter;
  Instant now;
};

TEST_F(FlowMeterTest, AddsUpTheLinksFromTheSecondSampleOn) {
  EXPECT_EQ(sample({metered_at(100), metered_at(0)}).records_per_second, std::nullopt);
  const FlowSample second = sample({metered_at(140, 3), metered_at(10, 4)});
  EXPECT_EQ(second.records_per_second, 10);
  EXPECT_EQ(second.lag_records, 7);
}

TEST_F(FlowMeterTest, ANewLinkOrAResetIsNoTraffic) {
  sample({metered_at(0)});
  MeteredLink reset = metered_at(5000);
  reset.applied_reset = Offset{7};
  EXPECT_EQ(sample({reset, metered_at(9000)}).records_per_second, 0);
}

TEST_F(FlowMeterTest, WhatIsUnknownForOneLinkIsUnknownForTheFlow) {
  sample({metered_at(0), metered_at(0)});
  EXPECT_EQ(sample({metered_at(0), metered_at(0, std::nullopt)}).lag_records, std::nullopt);
  EXPECT_EQ(sample({metered_at(5), {.next = SourceOffset{0}}}).records_per_second, std::nullopt);
  EXPECT_EQ(sample({}).lag_records, std::nullopt);
}

TEST(FlowSamples, KeepsAnHourAndForgetsAFlowThatHasEnded) {
  FlowSamples samples;
  samples.add({"B", "A"}, {});
  for (int minute = 0; minute <= 90; ++minute)
    samples.add({"A", "B"}, {Timestamp{std::chrono::minutes{minute}}});
  ASSERT_EQ(samples.by_flow.size(), 1U);
  const std::deque<FlowSample>& kept = samples.by_flow.begin()->second;
  EXPECT_EQ(kept.front().time, Timestamp{std::chrono::minutes{30}});
  for (int repeat = 0; repeat < 1000; ++repeat) samples.add({"A", "B"}, {});
  EXPECT_EQ(kept.size(), FlowSamples::most_of_a_flow);
}

}  // namespace
}  // namespace twinlog::mirror
