// Connections on which nothing more passes while neither end is told, as when a firewall forgets them.

#include "common/client/offsets.h"
#include "common/protocol/messages/fetch.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/scripted/failback.h"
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

using LateWrites = Script;

TEST_F(LateWrites, AreNotRepeatedThoughTheLinkHasStoppedCleanlySince) {
  start_copying();
  const Instant began = steady_now();
  Duration lateness{20'000};
  auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &worker().host && message.is_request && message.is<protocol::ProduceRequest>() &&
        !message.contains("mm2-"))
      message.delay = std::exchange(lateness, seconds{30});
  });
  // A tiny batch would wait for the one in flight.
  for (const int records : {1, 1000}) {
    append(orders, records);
    wait(Duration{500});
  }
  worker().kill();

  // The next run reads nothing from the source, and so has nothing in flight when it stops.
  tap = world().network.add_tap([&](Message& message) {
    const bool is_first_request = message.header.correlation_id == 1;
    if (message.is<protocol::FetchRequest>() && &message.server == &broker("A").host && is_first_request)
      message.delay = for_ever;
  });
  start_worker();
  wait(seconds{3});
  run(worker().stop());

  // One of the late writes lands before the third run, and the other before that run's own.
  tap = world().network.add_tap([&](Message& message) {
    if (message.is_request && message.is<protocol::ProduceRequest>() && !message.contains("mm2-"))
      message.delay = std::max(std::chrono::floor<Duration>(began + seconds{32} - steady_now()), Duration{0});
  });
  wait_until("the first late write", [&] { return ids(copy_of(orders)).size() == 11; });
  start_worker();
  wait(seconds{20});
  EXPECT_EQ(ids(copy_of(orders)), ids(orders));
}

Task<> delete_before(client::SiteSettings site, TopicPartition partition, Offset offset) {
  client::Cluster cluster{std::move(site)};
  const std::map<TopicPartition, Offset> before{{partition, offset}};
  const client::ListedOffsets starts = co_await client::delete_records(cluster, before, seconds{5});
  EXPECT_EQ(starts.at(partition).get(), offset);
}

TEST_F(LateWrites, AreNotRepeatedThoughTheSourceDeletesTheMarkerBeforeThem) {
  start_copying();
  run(worker().stop());
  const MakeBatch make = [&](const records::BatchHeader& header) {
    return make_batch(orders, 1, {}, header);
  };
  run(commit_one_batch(world().client_settings("A"), orders.partition, make, [] {}));
  wait(seconds{1});
  write(orders, "key", "late");
  const Instant landing = steady_now() + seconds{40};
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is_request && message.is<protocol::ProduceRequest>() && message.contains("late"))
      message.delay = std::max(std::chrono::floor<Duration>(landing - steady_now()), Duration{0});
  });
  start_worker();
  wait(seconds{5});
  run(delete_before(world().client_settings("A"), orders.partition, Offset{12}));
  wait(seconds{45});
  EXPECT_EQ(ids(copy_of(orders)), ids(orders));
  EXPECT_FALSE(has_logged({"are lost"}));
}

}  // namespace
}  // namespace twinlog::simulation
