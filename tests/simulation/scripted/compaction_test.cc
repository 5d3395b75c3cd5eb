// Compaction in a cluster of the engine.

#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

using Compaction = Script;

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
