// Connections on which nothing more passes while neither end is told, as when a firewall forgets them.

#include "tests/simulation/scripted/script.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

// Whether it uses the record lane, and whether it is exactly-once.
class DroppedConnections : public Script, public testing::WithParamInterface<std::tuple<bool, bool>> {
 protected:
  void wait_for_new_copies() {
    const RecordId goal = world().model.next_id() + 50;
    wait_until("new copies", [&] {
      return std::ranges::any_of(ids(copy_of(orders)), [goal](RecordId id) { return id >= goal; });
    });
  }
};

TEST_P(DroppedConnections, AreReplaced) {
  std::tie(scenario.re_encodes, scenario.is_exactly_once) = GetParam();
  scenario.request_timeout = seconds{3};
  start_sites();
  start_worker();
  std::optional<Applications> applications{std::in_place, world(), "A"};
  wait_for_new_copies();

  std::map<const Host*, Instant> dropped;  // By broker.
  std::set<const Host*> has_lost_messages;
  const auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client != &worker().host || message.connected >= dropped[&message.server]) return;
    message.delay = for_ever;
    has_lost_messages.insert(&message.server);
  });
  for (const char* site : {"B", "A"}) {
    dropped[&broker(site).host] = steady_now();
    wait_for_new_copies();
    EXPECT_TRUE(has_lost_messages.contains(&broker(site).host));
  }
  applications.reset();
  wait(seconds{15});  // For the abort of their last transaction.
  wait_for_copies();
}

INSTANTIATE_TEST_SUITE_P(LanesAndGuarantees, DroppedConnections,
                         testing::Combine(testing::Bool(), testing::Bool()));

}  // namespace
}  // namespace twinlog::simulation
