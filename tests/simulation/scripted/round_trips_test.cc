// Telling a distant source from one that is slow for a moment.

#include "common/protocol/messages/fetch.h"
#include "mirror/pipeline/fetch_pace.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

using RoundTrips = Script;

TEST_F(RoundTrips, ASourceThatWasSlowAtFirstIsAskedForFullFetchesAgain) {
  Duration delay{20};
  std::size_t asked = 0;  // By the last fetch that waits for records.
  start_sites();
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client != &worker().host || &message.server != &broker("A").host || !message.is_request)
      return;
    message.delay = delay;
    if (!message.is<protocol::FetchRequest>()) return;
    const auto fetch = protocol::decode_request<protocol::FetchRequest>(message.frame);
    if (fetch.max_wait_ms == 500) asked = static_cast<std::size_t>(fetch.max_bytes);
  });
  start_worker();
  wait(seconds{10});
  EXPECT_EQ(asked, mirror::distant_fetch_bytes);

  delay = Duration{0};
  wait(seconds{15});
  EXPECT_GT(asked, mirror::distant_fetch_bytes);
}

}  // namespace
}  // namespace twinlog::simulation
