#include "common/server/connection_quotas.h"

#include <gtest/gtest.h>

namespace twinlog::server {
namespace {

struct ConnectionQuotasTest : testing::Test {
  std::function<void(std::string_view)> closer(char name) {
    return [this, name](std::string_view /*reason*/) { closed += name; };
  }

  ConnectionLimits config{.queued_request_bytes = 100, .max_connections = 3, .max_connections_per_ip = 2};
  ConnectionQuotas quotas{config};
  std::string closed;
  ConnectionQuotas::Entry a{quotas, "one", closer('a')};
  ConnectionQuotas::Entry b{quotas, "one", closer('b')};
};

TEST_F(ConnectionQuotasTest, CountsConnectionsInAllAndByHost) {
  EXPECT_EQ(quotas.limit_reached("one"), "max.connections.per.ip");
  {
    const ConnectionQuotas::Entry c{quotas, "two", closer('c')};
    EXPECT_EQ(quotas.limit_reached("three"), "max.connections");
  }
  EXPECT_EQ(quotas.limit_reached("three"), "");
}

TEST_F(ConnectionQuotasTest, ClosesOnceAtTheDeadline) {
  const Instant noon{std::chrono::hours{12}};
  a.set_deadline(noon, "late");
  b.set_deadline(noon, "late");
  b.clear_deadline();
  quotas.close_overdue(noon - Duration{1});
  EXPECT_EQ(closed, "");
  quotas.close_overdue(noon);
  quotas.close_overdue(noon);
  EXPECT_EQ(closed, "a");
}

TEST_F(ConnectionQuotasTest, TheOldestUnfinishedRequestMakesRoom) {
  b.add_partial(60);
  a.add_partial(30);
  b.add_partial(10);
  EXPECT_EQ(closed, "");
  a.add_partial(1);
  EXPECT_EQ(closed, "b");
}

TEST_F(ConnectionQuotasTest, OneRequestAloneMayPassTheBudgetAndFinishedOnesDoNotCount) {
  a.add_partial(500);
  a.clear_partial();
  b.add_partial(500);
  EXPECT_EQ(closed, "");
}

}  // namespace
}  // namespace twinlog::server
