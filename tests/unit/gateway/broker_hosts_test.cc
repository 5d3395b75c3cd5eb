#include "gateway/broker_hosts.h"

#include <gmock/gmock.h>

namespace twinlog::gateway {
namespace {

TEST(BrokerHosts, OnlyABrokersOwnNameGivesItsId) {
  const std::string pattern = "b-{id}.example";
  EXPECT_EQ(host_of(BrokerId{1001}, pattern), "b-1001.example");
  EXPECT_EQ(broker_named("B-0.Example", pattern), BrokerId{0});
  for (const char* host : {"", "b-", "all.example", "b-01.example", "b-1.other", "b-99999999999.example"})
    EXPECT_FALSE(broker_named(host, pattern).known()) << host;
  EXPECT_FALSE(broker_named("b-1.example", "").known());
}

}  // namespace
}  // namespace twinlog::gateway
