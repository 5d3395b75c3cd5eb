#include "mirror/ops/drill/reserved_port.h"

#include <gtest/gtest.h>

#include "common/io/loop.h"
#include "common/io/tcp.h"

namespace twinlog::mirror {
namespace {

TEST(ReservedPort, CanBeListenedOnAgainAndAgainButNotReservedTwice) {
  io::Loop loop;
  const ReservedPort reserved;
  const Address address = reserved.address();
  for (int starts = 0; starts < 2; ++starts) {
    EXPECT_EQ((io::Listener{loop, address}.port()), address.port);
    EXPECT_THROW(ReservedPort{address.port}, Error);
  }
}

}  // namespace
}  // namespace twinlog::mirror
