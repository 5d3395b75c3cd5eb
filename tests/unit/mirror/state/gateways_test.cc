#include "mirror/state/gateways.h"

#include <gmock/gmock.h>

#include "mirror/state/state.h"

namespace twinlog::mirror {
namespace {

class StoredGateways : public ::testing::Test {
 protected:
  void land(const Messages& messages) {
    for (const client::Message& message : messages)
      state.apply({.offset = Offset{next++}, .key = message.key, .value = message.value});
  }
  // Every other offset of the clients has a record.
  static GatewayPartitions with_runs(std::int64_t count) {
    std::vector<mirror::Run> runs;
    runs.reserve(count);
    for (std::int64_t index = 0; index < count; ++index)
      runs.push_back({SourceOffset{2 * index}, TargetOffset{index}, 1});
    return {{{"t", 0}, {.offsets = {runs, Offset{count}, Offset{2 * count}}}}};
  }

  std::int64_t next = 0;
  State state;
};

TEST_F(StoredGateways, AMapOfSeveralPiecesIsReadWholeAndCountsOnlyWithItsEra) {
  Messages messages = state_record::gateway_era({EraNumber{1}, Side::target}, with_runs(25'000));
  const client::Message last = messages.back();
  messages.pop_back();
  land(messages);
  EXPECT_EQ(state.gateways().stored_era().number, EraNumber{0});
  land({last});
  EXPECT_EQ(state.gateways().stored_era().live, Side::target);
  const ClientOffsets offsets = state.gateways().partitions(EraNumber{1}).at({"t", 0}).offsets;
  for (const std::int64_t site : {0, 9'999, 10'000, 24'999, 25'000})
    EXPECT_EQ(offsets.to_client(Offset{site}), Offset{2 * site});
}

TEST_F(StoredGateways, OtherErasAreForgotten) {
  for (const std::int64_t era : {1, 2, 3}) land(state_record::gateway_era({EraNumber{era}}, with_runs(era)));
  land(state.gateways().forget_all_but(EraNumber{2}));
  EXPECT_EQ(state.gateways().stored_era().number, EraNumber{2});
  EXPECT_EQ(state.gateways().partitions(EraNumber{2}).size(), 1);
  EXPECT_TRUE(state.gateways().partitions(EraNumber{1}).empty());
  EXPECT_TRUE(state.gateways().partitions(EraNumber{3}).empty());
}

TEST_F(StoredGateways, AFailoverWithoutAGatewayMakesTheTargetLive) {
  EXPECT_EQ(current_gateway_era(state).live, Side::source);
  land({state_record::topic_promotion("t", Promotion{.stage = Promotion::Stage::done})});
  EXPECT_EQ(current_gateway_era(state).live, Side::target);
  EXPECT_EQ(current_gateway_era(state).number, EraNumber{1});
}

}  // namespace
}  // namespace twinlog::mirror
