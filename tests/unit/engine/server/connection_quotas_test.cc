#include "engine/server/connection_quotas.h"

#include <gtest/gtest.h>

namespace twinlog::engine {
namespace {

struct LedgerTest : testing::Test {
  std::function<void(std::string_view)> closer(char name) {
    return [this, name](std::string_view /*reason*/) { closed += name; };
  }

  NetworkConfig config{.queued_request_bytes = 100, .max_connections = 3, .max_connections_per_ip = 2};
  Ledger ledger{config};
  std::string closed;
  Ledger::Entry a{ledger, "one", closer('a')};
  Ledger::Entry b{ledger, "one", closer('b')};
};

TEST_F(LedgerTest, CountsConnectionsInAllAndByHost) {
  EXPECT_EQ(ledger.limit_reached("one"), "max.connections.per.ip");
  {
    const Ledger::Entry c{ledger, "two", closer('c')};
    EXPECT_EQ(ledger.limit_reached("three"), "max.connections");
  }
  EXPECT_EQ(ledger.limit_reached("three"), "");
}

TEST_F(LedgerTest, ClosesOnceAtTheDeadline) {
  const Instant noon{std::chrono::hours{12}};
  a.set_deadline(noon, "late");
  b.set_deadline(noon, "late");
  b.clear_deadline();
  ledger.close_overdue(noon - Duration{1});
  EXPECT_EQ(closed, "");
  ledger.close_overdue(noon);
  ledger.close_overdue(noon);
  EXPECT_EQ(closed, "a");
}

TEST_F(LedgerTest, TheOldestUnfinishedRequestMakesRoom) {
  b.add_partial(60);
  a.add_partial(30);
  b.add_partial(10);
  EXPECT_EQ(closed, "");
  a.add_partial(1);
  EXPECT_EQ(closed, "b");
}

TEST_F(LedgerTest, OneRequestAloneMayPassTheBudgetAndFinishedOnesDoNotCount) {
  a.add_partial(500);
  a.clear_partial();
  b.add_partial(500);
  EXPECT_EQ(closed, "");
}

}  // namespace
}  // namespace twinlog::engine
