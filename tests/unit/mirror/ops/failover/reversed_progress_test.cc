#include "mirror/ops/failover/reversed_progress.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using Ranges = std::vector<OffsetRange>;

Run run(std::int64_t source, std::int64_t target, std::int64_t count) {
  return {SourceOffset{source}, TargetOffset{target}, count};
}
OffsetRange range(std::int64_t first, std::int64_t end) { return {Offset{first}, Offset{end}}; }
std::int64_t translated(const LinkProgress& progress, std::int64_t offset) {
  return progress.translate(SourceOffset{offset}).offset.value;
}

// The source's offsets 10-109 are the target's 0-99.
LinkProgress copied() {
  LinkProgress progress;
  progress.add(run(10, 0, 100));
  return progress;
}

TEST(ReversedProgress, AGroupThatHasReadTheCopyGoesOnAfterWhatStayedBehind) {
  const LinkProgress back = reverse_progress(copied(), SourceOffset{160}, "b", "t");
  EXPECT_EQ(back.position.source, SourceOffset{100});
  EXPECT_EQ(stayed_behind(back), Ranges{range(110, 160)});
  EXPECT_EQ(translated(back, 99), 109);
  EXPECT_EQ(translated(back, 100), 160);
}

TEST(ReversedProgress, StrayWritesAmongWhatWentHomeAreRescuedToo) {
  LinkProgress back = reverse_progress(copied(), SourceOffset{110}, "b", "t");
  back.add(run(100, 110, 5));
  back.add(run(105, 118, 5));
  EXPECT_EQ(stayed_behind(back), Ranges{range(115, 118)});
}

TEST(ReversedProgress, OneMapCoversEveryCycleAndEachRescuesOnlyItsOwn) {
  LinkProgress back = reverse_progress(copied(), SourceOffset{160}, "b", "t");
  back.add(run(100, 160, 30));
  LinkProgress out = resume_progress(back, nullptr, TargetOffset{130}, "a", "t");
  EXPECT_EQ(out.position.source, SourceOffset{190});
  EXPECT_EQ(out.position.failover_ranges,
            (std::vector<FailoverRange>{
                {SourceOffset{110}, SourceOffset{190}, TargetOffset{100}, TargetOffset{130}}}));
  out.add(run(190, 130, 10));
  EXPECT_EQ(translated(out, 50), 40);
  EXPECT_EQ(translated(out, 120), 100);
  EXPECT_EQ(translated(out, 195), 135);
  EXPECT_EQ(stayed_behind(reverse_progress(out, SourceOffset{203}, "b", "t")), Ranges{range(200, 203)});
}

TEST(ReversedProgress, WhatTheSourceHasLostGoesHomeAgain) {
  LinkProgress out = copied();
  forget_lost_tail(out, {.source_end = SourceOffset{90}});
  const LinkProgress back = reverse_progress(out, SourceOffset{90}, "b", "t");
  EXPECT_EQ(back.position.source, SourceOffset{80});
  EXPECT_EQ(stayed_behind(back), Ranges{});
}

TEST(ReversedProgress, KeepsFromWhereTheLinkHasCopiedEverything) {
  LinkProgress out{{.copied_from = SourceOffset{10}}};
  out.map.append({{SourceOffset{0}, TargetOffset{0}, 0}, true});
  out.add({SourceOffset{10}, TargetOffset{8}, 10});
  const LinkProgress back = reverse_progress(out, out.position.source, "B", "orders");
  EXPECT_EQ(back.position.copied_from, SourceOffset{8});
  EXPECT_EQ(resume_progress(back, &out, out.position.target, "A", "orders").position.copied_from,
            SourceOffset{10});
}

}  // namespace
}  // namespace twinlog::mirror
