#include "tests/simulation/mirror_maker.h"

#include "common/client/groups.h"
#include "common/client/partition_reader.h"
#include "common/records/batch_builder.h"
#include "mirror/state/mm2_formats.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

const TopicPartition offsets_partition{"mm2-offsets.A.internal", 0};
const TopicPartition syncs_partition{"mm2-offset-syncs.B.internal", 0};
const TopicPartition checkpoints_partition{"A.checkpoints.internal", 0};

class MirrorMaker {
 public:
  explicit MirrorMaker(World& world)
      : world_(&world), source_(world.client_settings("A")), target_(world.client_settings("B")) {}

  Task<> run() {
    co_await create_topics();
    for (int rounds = dice().between(1, 8); rounds > 0; --rounds) {
      for (Copy& copy : copies_) {
        co_await copy_some(copy);
        if (!copy.stored.known() || dice().percent(30)) co_await store(copy);
      }
      co_await io::sleep_for(dice().between(Duration{1}, Duration{800}));
    }
    // It does without a coordinator that is not ready yet.
    for (const std::string& group : group_names) co_await io::error_of(sync(group));
    const bool is_killed = dice().percent(30);
    note("MirrorMaker 2 is {}", is_killed ? "killed" : "stopped");
    for (Copy& copy : copies_) {
      if (!is_killed) co_await store(copy);
      for (const RecordId id : copy.unstored)
        world_->model.records.at(static_cast<std::size_t>(id)).may_repeat = true;
    }
  }

 private:
  struct Copy {
    TopicPartition source;
    TopicPartition target;
    Offset next{0};
    Offset stored;
    std::vector<RecordId> unstored;
    std::map<Offset, Offset> syncs;
  };

  Task<> create_topics() {
    for (const TopicPartition& partition : {offsets_partition, syncs_partition, checkpoints_partition}) {
      const TopicPlan topic{partition.topic, 1, Cleanup::compact};
      const std::string site = partition == syncs_partition ? "A" : "B";
      co_await provide_topic(*world_, site, topic);
    }
    for (TopicPlan topic : world_->scenario.topics) {
      const std::string original = std::exchange(topic.name, world_->scenario.copy_name("A", topic.name));
      co_await provide_topic(*world_, "B", topic);
      for (std::int32_t index = 0; index < topic.partitions; ++index)
        copies_.push_back({{original, index}, {topic.name, index}});
    }
    co_await io::sleep_for(Duration{1000});  // For every broker to hear of them.
  }

  Task<> copy_some(Copy& copy) {
    records::BatchBuilder builder{{}};
    const int most = dice().between(1, 20);
    const std::function<bool(const records::Record&)> take = [&](const records::Record& record) {
      builder.add(record);
      copy.unstored.push_back(id_of(record));
      copy.next = record.offset + 1;
      return builder.count() < most;
    };
    client::PartitionReader reader{source_, copy.source, copy.next, client::PartitionReader::no_end, {}};
    co_await reader.visit_records(take);
    const std::int32_t count = builder.count();
    if (count == 0) co_return;
    const Offset first = co_await client::produce(target_, copy.target, builder.finish());
    if (!copy.syncs.empty() && dice().percent(60)) co_return;
    const Offset last = copy.syncs[copy.next - 1] = first + (count - 1);
    const std::vector messages{mirror::mm2::to_message(mirror::mm2::OffsetSync{
        copy.source, mirror::SourceOffset{copy.next.value - 1}, mirror::TargetOffset{last.value}})};
    co_await client::append(source_, syncs_partition, messages);
  }

  Task<> store(Copy& copy) {
    if (copy.unstored.empty()) co_return;
    const std::vector<client::Message> messages{
        {mirror::mm2::position_key("MirrorSourceConnector", "A", copy.source),
         mirror::mm2::position_value(mirror::SourceOffset{copy.next.value})}};
    co_await client::append(target_, offsets_partition, messages);
    copy.stored = copy.next;
    copy.unstored.clear();
  }

  Task<> sync(const std::string& group) {
    const client::CommittedOffsets committed = co_await client::fetch_committed_offsets(source_, group);
    client::CommittedOffsets translated;
    for (const Copy& copy : copies_) {
      if (!committed.contains(copy.source)) continue;
      const auto after = copy.syncs.lower_bound(committed.at(copy.source).offset);
      if (after == copy.syncs.begin()) continue;
      const Offset offset = translated[copy.target].offset = std::prev(after)->second + 1;
      const mirror::mm2::Checkpoint checkpoint{group, copy.target,
                                               mirror::SourceOffset{committed.at(copy.source).offset.value},
                                               mirror::TargetOffset{offset.value}};
      const std::vector messages{mirror::mm2::to_message(checkpoint)};
      co_await client::append(target_, checkpoints_partition, messages);
    }
    if (!translated.empty()) co_await client::commit_offsets(target_, group, translated);
  }

  World* world_;
  client::Cluster source_;
  client::Cluster target_;
  std::vector<Copy> copies_;
};

}  // namespace

Task<> run_mirror_maker(World& world) {
  MirrorMaker mirror_maker{world};
  co_await mirror_maker.run();
}

}  // namespace twinlog::simulation
