// When a group gets a checkpoint.

#include "common/client/partition_io.h"
#include "mirror/sync/current_progress.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

Task<std::vector<Timestamp>> read_checkpoint_times(client::SiteSettings site) {
  client::Cluster cluster{std::move(site)};
  std::vector<Timestamp> times;
  const TopicPartition checkpoints{"A.checkpoints.internal", 0};
  const std::function<void(const records::Record&)> note_time = [&times](const records::Record& record) {
    times.push_back(record.timestamp);
  };
  const Offset from_start;
  co_await client::read_to_end(cluster, checkpoints, from_start, note_time);
  co_return times;
}

// Whether a look from before the partition was added has its progress, and whether one from after has.
Task<std::pair<bool, bool>> look_around_a_new_partition(World& world) {
  const TopicPlan grown{"orders", 2};
  const TopicPartition added{"orders", 1};
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front())};
  co_await flow.store.load();
  const mirror::CurrentProgress before = co_await mirror::CurrentProgress::look(flow);
  co_await provide_topic(world, "A", grown);
  co_await io::sleep_for(seconds{15});
  const mirror::CurrentProgress after = co_await mirror::CurrentProgress::look(flow);
  co_return std::pair{before.find(added) != nullptr, after.find(added) != nullptr};
}

class Checkpoints : public Script {
 protected:
  // Of a group that commits again as soon as it has a checkpoint, in ms. From its second one on, it is known
  // to move.
  std::vector<std::int64_t> intervals_with(const std::string& setting) {
    scenario.keys = {{"emit.checkpoints.interval.seconds", setting}, {"sync.group.offsets.enabled", ""}};
    start_copying();
    std::vector<Timestamp> times;
    for (std::int64_t count = 1; count <= 5; ++count) {
      run(commit_offset(world().client_settings("A"), "billing", orders.partition, Offset{count}));
      wait_until("a checkpoint", [&] {
        times = run(read_checkpoint_times(world().client_settings("B")));
        return std::ssize(times) == count;
      });
    }
    return {(times[2] - times[1]).count(), (times[3] - times[2]).count(), (times[4] - times[3]).count()};
  }
};

TEST_F(Checkpoints, AGroupThatMovesGetsOneEverySecond) {
  EXPECT_THAT(intervals_with(""), testing::Each(testing::Lt(1200)));
}

TEST_F(Checkpoints, AnIntervalInTheFileAlsoHoldsForAGroupThatMoves) {
  EXPECT_THAT(intervals_with("5"), testing::Each(testing::AllOf(testing::Gt(4800), testing::Lt(5200))));
}

TEST_F(Checkpoints, APartitionIsTranslatedOnlyOnceItsOtherWritersWereLookedFor) {
  start_copying();
  EXPECT_EQ(run(look_around_a_new_partition(world())), std::pair(false, true));
}

}  // namespace
}  // namespace twinlog::simulation
