#include "mirror/state/link_progress.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "common/base/error.h"
#include "tests/unit/support/errors.h"

namespace twinlog::mirror {
namespace {

mirror::Run run(std::int64_t source, std::int64_t target, std::int64_t count) {
  return {SourceOffset{source}, TargetOffset{target}, count};
}

Translation at(std::int64_t target, bool exact = true) { return {TargetOffset{target}, exact}; }

TEST(OffsetMap, AnOrdinaryPartitionIsOneRunForLife) {
  LinkProgress progress;
  for (std::int64_t batch = 0; batch < 2000; ++batch) progress.add(run(50 + (batch * 100), batch * 100, 100));
  EXPECT_EQ(unpack_entries(progress.map.open_chunk()), (std::vector<MapEntry>{{run(50, 0, 200'000)}}));
  EXPECT_EQ(progress.translate(SourceOffset{1050}), at(1000));
}

TEST(LinkProgress, NeverTranslatesPastTheLastCopiedRecord) {
  LinkProgress progress;
  progress.add(run(0, 0, 10));
  progress.position.source = SourceOffset{11};  // Past a marker.
  EXPECT_EQ(progress.translate(SourceOffset{11}), at(10));
  EXPECT_EQ(progress.translate(SourceOffset{500}), at(10, false));
}

TEST(OffsetMap, InAHoleItErrsEarly) {
  OffsetMap map;
  map.append({run(0, 0, 10), true});
  map.append({run(50, 48, 1), true});
  map.append({run(100, 97, 0)});
  map.append({run(100, 97, 5)});
  EXPECT_EQ(map.to_target(SourceOffset{9}), at(9));
  EXPECT_EQ(map.to_target(SourceOffset{49}), at(10, false));
  EXPECT_EQ(map.to_target(SourceOffset{50}), at(48));
  EXPECT_EQ(map.to_target(SourceOffset{99}), at(49, false));
  EXPECT_EQ(map.to_target(SourceOffset{101}), at(98));
  EXPECT_EQ(map.to_source(TargetOffset{60}), SourceOffset{51});
  EXPECT_EQ(map.to_source(TargetOffset{97}), SourceOffset{100});
}

TEST(OffsetMap, RefusesImpossibleOffsets) {
  EXPECT_THAT([&] { unpack_entries("\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x01\x01"); },
              throws(ErrorKind::malformed));
  EXPECT_THAT([&] { unpack_entries("\x01\x01"); }, throws(ErrorKind::malformed));
}

TEST(OffsetMap, AgreesWithARecordByRecordModel) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); };
    OffsetMap map;
    std::map<std::int64_t, std::int64_t> model;
    std::int64_t source = 0;
    std::int64_t target = 0;
    std::int64_t log_start = 0;
    for (int step = 0; step < 3000; ++step) {
      source += below(3);
      target += below(5) / 4;
      const std::int64_t count = 1 + below(3);
      map.append({run(source, target, count)});
      for (std::int64_t index = 0; index < count; ++index) model[source++] = target++;
      if (below(700) == 0) {
        source = std::max<std::int64_t>(0, source - below(1500));
        map.truncate(SourceOffset{source});
        model.erase(model.lower_bound(source), model.end());
      }
      if (step == 2500) map.trim(TargetOffset{log_start = below(target / 2)});
    }
    ASSERT_GT(map.end_chunk(), 1);
    for (std::int64_t offset = 0; offset <= source; offset += 1 + below(5)) {
      const auto next = model.lower_bound(offset);
      if (next == model.end()) {
        EXPECT_EQ(map.to_target(SourceOffset{offset}), std::nullopt);
      } else if (next->second >= log_start) {
        ASSERT_EQ(map.to_target(SourceOffset{offset}), at(next->second)) << offset;
        ASSERT_EQ(map.to_source(TargetOffset{next->second}), SourceOffset{next->first}) << offset;
      }
    }
  }
}

}  // namespace
}  // namespace twinlog::mirror
