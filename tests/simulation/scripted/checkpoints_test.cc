// How often a group gets a checkpoint.

#include "common/client/groups.h"
#include "common/client/partition_io.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<> commit_on_source(client::SiteSettings site, TopicPartition partition, Offset offset) {
  client::Cluster cluster{std::move(site)};
  const client::CommittedOffsets offsets{{partition, {offset}}};
  co_await client::commit_offsets(cluster, "billing", offsets);
}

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

class Checkpoints : public Script {
 protected:
  // Of a group that commits again as soon as it has a checkpoint, in ms. From its second one on, it is known
  // to move.
  std::vector<std::int64_t> intervals_with(const std::string& setting) {
    scenario.keys = {{"emit.checkpoints.interval.seconds", setting}, {"sync.group.offsets.enabled", ""}};
    start_copying();
    std::vector<Timestamp> times;
    for (std::int64_t count = 1; count <= 5; ++count) {
      run(commit_on_source(world().client_settings("A"), orders.partition, Offset{count}));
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

}  // namespace
}  // namespace twinlog::simulation
