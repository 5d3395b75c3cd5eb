#include "engine/cluster/quorum_recovery.h"

#include "common/io/loop.h"
#include "engine/cluster/etcd_member.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

// Each is far more than the lost controllers can have used unseen.
constexpr std::int32_t epochs_passed_over = 10'000;
constexpr std::int64_t producer_ids_passed_over = 1'000'000'000;
constexpr std::int64_t entries_passed_over = 1'000'000;
constexpr Duration longest_copy_start{20'000};

void copy_member(const Path& from, const Path& to) {
  namespace fs = std::filesystem;
  try {
    fs::remove_all(to);
    fs::create_directory(to, from);
    for (const char* name : {"plan", "data"}) fs::copy(from / name, to / name, fs::copy_options::recursive);
  } catch (const fs::filesystem_error& fault) {
    throw Error("cannot copy the etcd member in {}: {}", from.string(), fault.code().message());
  }
}

}  // namespace

MetadataRecords records_after_recovery(const Image& image) {
  MetadataRecords records = image.snapshot();
  std::erase_if(records, [](const MetadataRecord& record) {
    return std::holds_alternative<ControllerChanged>(record);
  });
  for (MetadataRecord& record : records) {
    if (auto* founding = std::get_if<ClusterFounded>(&record)) ++founding->recoveries;
    if (auto* broker = std::get_if<BrokerChanged>(&record))
      broker->registration->state = BrokerState::stopped;
    if (auto* reserved = std::get_if<ProducerIdsReserved>(&record))
      reserved->end.value += producer_ids_passed_over;
    auto* topic = std::get_if<PartitionsAdded>(&record);
    if (topic == nullptr) continue;
    for (Placement& placement : topic->partitions) {
      placement.leader = {};
      placement.leader_epoch.value += epochs_passed_over;
      placement.in_sync.clear();
      placement.eligible.clear();
    }
  }
  return records;
}

namespace {

Task<> recover(NodeFolders& folders, BrokerId node, std::optional<Member>& copied, std::size_t& topics) {
  Disk& disk = folders.disk();
  if (disk.exists(folders.metadata_file()))
    throw Error("this node is its cluster's only controller already: start it");
  if (!disk.exists(folders.quorum_folder() / "data"))
    throw Error("{} holds no metadata: run this on a controller that has kept its disk",
                folders.paths().front().string());
  const Path copy = folders.quorum_folder() / "recovery";
  copy_member(folders.quorum_folder(), copy);
  Member& member = copied.emplace(disk, copy, node);
  if (!member.plan()) throw Error("the etcd member in {} never started", folders.quorum_folder().string());
  member.start(true);
  Metadata metadata{{}, member.store()};
  for (const Instant deadline = steady_now() + longest_copy_start; !metadata.loaded();) {
    try {
      co_await metadata.catch_up();
    } catch (const Error&) {
      // It is starting.
    }
    if (steady_now() > deadline) throw Error("etcd gives no metadata: see {}", member.log_file().string());
    co_await io::sleep_for(Duration{100});
  }
  member.discard();
  const Bytes snapshot{encode_records(records_after_recovery(metadata.image()))};
  const std::unique_ptr<MetadataStore> file = open_file_store(disk, folders.metadata_file());
  co_await file->seed(metadata.position() + entries_passed_over, snapshot);
  disk.remove(copy);
  topics = metadata.image().topics().size();
}

}  // namespace

std::size_t recover_quorum(NodeFolders& folders, BrokerId node) {
  std::optional<Member> copied;  // It must outlive the loop's tasks.
  std::size_t topics = 0;
  io::run_to_end(recover(folders, node, copied, topics));
  return topics;
}

}  // namespace twinlog::engine
