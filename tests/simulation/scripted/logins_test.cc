// A connection renews its login by a task of its own.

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

}  // namespace
}  // namespace twinlog::simulation
