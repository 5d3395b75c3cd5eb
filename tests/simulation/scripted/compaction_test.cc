// The engine's compaction, as replicas and readers meet it.

#include "common/client/partition_io.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<> read_values(client::SiteSettings site, TopicPartition partition,
                   std::map<std::string, std::string>& values) {
  site.request_timeout = seconds{60};
  client::Cluster cluster{std::move(site)};
  const std::function<void(const records::Record&)> visit = [&](const records::Record& record) {
    values[std::string{*record.key}] = *record.value;
  };
  co_await client::read_to_end(cluster, partition, Offset{}, visit);
}

using Compaction = Script;

TEST_F(Compaction, DoesNotHideAKeyFromAReaderWhoseEndItPasses) {
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  const RecordId first = write(orders, "changed", "first");
  const auto tap = world().network.add_tap([&](Message& message) {
    if (message.is_request && message.is<protocol::FetchRequest>()) message.delay = seconds{20};
  });
  std::map<std::string, std::string> values;
  Process reader{world().operator_host};
  reader.run_to_end(read_values(world().client_settings("A"), orders.partition, values));
  wait(seconds{1});
  wait_until("the cleaner", [&] {
    write(orders, "changed", "again");
    return !world().model.logs.at(orders).find(first).front()->is_present;
  });
  wait_until("the reader", [&] { return !reader.is_running(); }, seconds{200});
  EXPECT_EQ(values["changed"], "again");
}

TEST_F(Compaction, KeepsATombstoneUntilEveryReplicaIsInTheIsr) {
  scenario.sites.front().brokers = 3;
  scenario.topics.front().cleanup = Cleanup::compact;
  start_sites();
  const RecordId value = write(orders, "deleted", "first");
  Broker& absent = world().site("A").brokers.back();
  run(absent.stop());
  const RecordId tombstone = write(orders, "deleted", std::nullopt);
  // Only new segments make the cleaner run.
  const auto is_cleaned = [&](RecordId id) {
    write(orders, "other", "again");
    wait(seconds{1});
    return !world().model.logs.at(orders).find(id).front()->is_present;
  };
  wait_until("the cleaner", [&] { return is_cleaned(value); });
  for (int second = 0; second < 40; ++second) ASSERT_FALSE(is_cleaned(tombstone));
  absent.start();
  wait_until("the tombstone's removal", [&] { return is_cleaned(tombstone); });
}

}  // namespace
}  // namespace twinlog::simulation
