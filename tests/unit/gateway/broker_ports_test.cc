#include "gateway/broker_ports.h"

#include <gmock/gmock.h>

#include "common/base/error.h"

namespace twinlog::gateway {
namespace {

TEST(BrokerPortsTest, APlaceFollowsFromTheIdAndOutlastsANewAddress) {
  BrokerPorts ports{97};
  EXPECT_EQ(ports.learn(BrokerId{1001}, {"old", 1}), 32);
  EXPECT_EQ(ports.learn(BrokerId{1001}, {"new", 1}), 32);
  EXPECT_EQ(ports.at(32), (Address{"new", 1}));
  EXPECT_FALSE(ports.at(31));
}

TEST(BrokerPortsTest, ATakenPlaceGivesTheNextUntilNoneIsLeft) {
  BrokerPorts ports{2};
  EXPECT_EQ(ports.learn(BrokerId{1}, {"one", 1}), 2);
  EXPECT_EQ(ports.learn(BrokerId{3}, {"three", 1}), 1);
  EXPECT_THROW(ports.learn(BrokerId{4}, {"four", 1}), Error);
}

}  // namespace
}  // namespace twinlog::gateway
