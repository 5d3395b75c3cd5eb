#include "gateway/hold.h"

#include <gmock/gmock.h>

namespace twinlog::gateway {
namespace {

class HoldTest : public ::testing::Test {
 protected:
  void order(HoldStage stage) { hold.order(mirror::GatewayHold{mirror::Incarnation{1}, stage}, now); }
  bool after(Duration time, const Hold::Clients& clients) { return hold.advance(clients, now += time); }

  Instant now;
  Hold hold;
};

TEST_F(HoldTest, ReadersAreConfirmedWhenNoMemberReads) {
  order(HoldStage::readers);
  after(Duration{3000}, {.has_reading_members = true});
  EXPECT_FALSE(hold.is_confirmed());
  after(Duration{1}, {});
  EXPECT_TRUE(hold.is_confirmed());
}

TEST_F(HoldTest, AMemberThatKeepsItsPartitionsIsNotAwaitedForEver) {
  order(HoldStage::readers);
  after(Duration{4500}, {.has_reading_members = true});
  EXPECT_TRUE(hold.is_confirmed());
}

TEST_F(HoldTest, OpenTransactionsGetHalfASecondAndAreThenAbortedOnce) {
  const Hold::Clients open{.has_open_transactions = true};
  order(HoldStage::all);
  EXPECT_FALSE(after(Duration{499}, open));
  EXPECT_EQ(hold.stage(), HoldStage::transactions);
  EXPECT_TRUE(after(Duration{1}, open));
  EXPECT_FALSE(hold.is_confirmed());
  EXPECT_FALSE(after(Duration{1}, {}));
  EXPECT_TRUE(hold.is_confirmed());
}

TEST_F(HoldTest, NothingIsConfirmedWhileAWriteMayStillLand) {
  order(HoldStage::all);
  EXPECT_FALSE(after(std::chrono::hours{1}, {.has_requests_in_flight = true}));
  EXPECT_EQ(hold.stage(), HoldStage::all);
  EXPECT_FALSE(hold.is_confirmed());
  hold.order(std::nullopt, now);
  EXPECT_EQ(hold.stage(), HoldStage::none);
}

}  // namespace
}  // namespace twinlog::gateway
