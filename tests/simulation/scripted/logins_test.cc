// Connections whose logins last only a few seconds.

#include "common/client/connection.h"
#include "common/protocol/messages/metadata.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<bool> outlives_its_owner(client::SiteSettings site) {
  std::shared_ptr<client::Connection> connection =
      co_await client::Connection::open(site, site.bootstrap.front());
  co_await io::sleep_for(Duration{2950});  // The session lasts 3 s.
  const protocol::MetadataRequest request;
  static_cast<void>(connection->send(request, {}));
  const std::weak_ptr<client::Connection> left = std::exchange(connection, nullptr);
  co_return !left.expired();
}

using Logins = Script;

TEST_F(Logins, ARenewalEndsWithItsConnection) {
  scenario.has_logins = true;
  start_sites();
  EXPECT_FALSE(run(outlives_its_owner(world().client_settings("A"))));
}

// The target takes one request at a time, and closes a connection whose session ends before a request's turn.
TEST_F(Logins, ABacklogIsCommittedAlthoughItOutlastsASession) {
  scenario.has_logins = scenario.is_exactly_once = true;
  scenario.latency = std::chrono::milliseconds{40};
  scenario.sites.back().brokers = 3;
  start_sites();
  for (int batches = 0; batches < 100; ++batches) append(orders, 1500);  // Too large to be joined.
  start_worker();
  wait_for_copies();
  EXPECT_FALSE(has_logged({"without being logged in"}));
}

}  // namespace
}  // namespace twinlog::simulation
