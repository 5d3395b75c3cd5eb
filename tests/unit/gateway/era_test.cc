#include "gateway/era.h"

#include <gmock/gmock.h>

#include <set>

namespace twinlog::gateway {
namespace {

Era era_numbered(std::int64_t number) { return {{mirror::EraNumber{number}}, {}}; }

TEST(EraTest, BeforeTheFirstSwitchClientsSeeTheSitesOwnNumbers) {
  const Era era = era_numbered(0);
  EXPECT_EQ(era.to_client(LeaderEpoch{7}), LeaderEpoch{7});
  EXPECT_EQ(era.to_site(ProducerId{INT64_MAX}), ProducerId{INT64_MAX});
  EXPECT_EQ(era.offsets("t", 0).to_client(Offset{5}), Offset{5});
}

TEST(EraTest, LeaderEpochsRiseAtEverySwitch) {
  const Era last = era_numbered(mirror::GatewayEra::last.value);
  const LeaderEpoch before = era_numbered(mirror::GatewayEra::last.value - 1).to_client(LeaderEpoch{900});
  EXPECT_GT(last.to_client(LeaderEpoch{0}), before);
  EXPECT_EQ(last.to_site(last.to_client(LeaderEpoch{3})), LeaderEpoch{3});
  EXPECT_FALSE(last.to_site(before).known());
  EXPECT_FALSE(last.to_site(LeaderEpoch{}).known());
  EXPECT_THROW(std::ignore = era_numbered(1).to_site(before), Error);
}

TEST(EraTest, TwoProducersNeverShareAnIdOnASite) {
  const ProducerId first{12};
  const ProducerId second = era_numbered(1).to_client(first);
  EXPECT_EQ(era_numbered(1).to_site(second), first);
  EXPECT_FALSE(era_numbered(1).has_issued(first));
  const std::set<ProducerId> on_sites{first, era_numbered(1).to_site(first), era_numbered(3).to_site(first),
                                      era_numbered(3).to_site(second)};
  EXPECT_EQ(on_sites.size(), 4);
  EXPECT_TRUE(on_sites.begin()->known());
}

TEST(EraTest, ATopicThatIsMadeAnewHasTheSitesOwnOffsets) {
  const Uuid on_site{{1}};
  const Uuid for_clients{{2}};
  Era era{{mirror::EraNumber{1}}, {{{"t", 0}, {on_site, for_clients, {}, {{}, Offset{3}, Offset{10}}}}}};
  era.note_topic("t", on_site);
  EXPECT_EQ(era.to_client(on_site), for_clients);
  EXPECT_EQ(era.to_site(for_clients), on_site);
  EXPECT_EQ(era.offsets("t", 0).to_client(Offset{4}), Offset{11});
  era.note_topic("t", Uuid{{3}});
  EXPECT_EQ(era.offsets("t", 0).to_client(Offset{4}), Offset{4});
}

}  // namespace
}  // namespace twinlog::gateway
