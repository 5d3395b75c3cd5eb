#include "mirror/ops/failover/drain_watch.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

FlowSnapshot snapshot(std::int64_t position, std::int64_t end) {
  LinkSnapshot link{{.ends = {{"t", 0}},
                     .offsets = {.source_start = SourceOffset{0},
                                 .source_end = SourceOffset{end},
                                 .target_end = TargetOffset{0}},
                     .on_source = true}};
  link.progress = LinkProgress{{.source = SourceOffset{position}, .target = TargetOffset{0}}};
  return {.links = {link}};
}

Instant at(int seconds) { return Instant{} + std::chrono::seconds{seconds}; }

TEST(DrainWatch, EveryWriteStartsTheQuietTimeAgain) {
  DrainWatch watch{Duration{5000}, [](const std::string&) { return true; }};
  watch.look(snapshot(10, 10), at(0));
  watch.look(snapshot(11, 11), at(4));
  watch.look(snapshot(11, 11), at(8));
  EXPECT_TRUE(watch.is_drained());
  EXPECT_FALSE(watch.is_quiet());
  watch.look(snapshot(11, 11), at(9));
  EXPECT_TRUE(watch.is_quiet());
}

TEST(DrainWatch, APartitionThatTheSourceLacksIsQuietAtOnce) {
  DrainWatch watch{Duration{5000}, [](const std::string&) { return true; }};
  FlowSnapshot deleted = snapshot(10, 0);
  deleted.links.front().on_source = false;
  watch.look(deleted, at(0));
  EXPECT_TRUE(watch.is_drained() && watch.is_quiet());
}

TEST(DrainWatch, TellsHowLongLinksThatAreBehindHaveStood) {
  DrainWatch watch{Duration{0}, [](const std::string&) { return true; }};
  watch.look(snapshot(2, 10), at(0));
  watch.look(snapshot(4, 10), at(1));
  watch.look(snapshot(4, 10), at(4));
  EXPECT_EQ(watch.standstill(at(4)), Duration{3000});
  EXPECT_EQ(watch.awaited(), "t-0 to drain (6 offsets left)");
}

TEST(DrainWatch, ATopicThatStaysInUseNeedOnlyCatchUp) {
  DrainWatch watch{Duration{5000}, [](const std::string&) { return false; }};
  watch.look(snapshot(2, 10), at(0));
  EXPECT_FALSE(watch.is_drained());
  watch.look(snapshot(10, 50), at(1));
  EXPECT_TRUE(watch.is_drained() && watch.is_quiet());
}

}  // namespace
}  // namespace twinlog::mirror
