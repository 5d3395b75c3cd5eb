#include "engine/cluster/quorum_recovery.h"

#include "common/io/loop.h"
#include "engine/cluster/etcd_member.h"
#include "engine/metadata/metadata.h"
#include "engine/metadata/partition_change_builder.h"

namespace twinlog::engine {
namespace {

// Far more than the lost controllers can have used unseen.
constexpr std::int64_t entries_skipped = 1'000'000;
constexpr Duration longest_copy_start{20'000};

void copy_member(const Path& from, const Path& to) {
  namespace fs = std::filesystem;
  try {
    fs::remove_all(to);
    fs::create_directory(to, from);
    for (const char* name : {"plan", "data"}) fs::copy(from / name, to / name, fs::copy_options::recursive);
    if (fs::exists(from / "version")) fs::copy(from / "version", to);
  } catch (const fs::filesystem_error& fault) {
    throw Error("cannot copy the etcd member in {}: {}", from.string(), fault.code().message());
  }
}

}  // namespace

MetadataRecords records_after_recovery(const MetadataImage& image) {
  MetadataRecords records = image.snapshot();
  std::erase_if(records, [](const MetadataRecord& record) {
    return std::holds_alternative<ControllerChanged>(record);
  });
  for (MetadataRecord& record : records) {
    if (auto* created = std::get_if<ClusterCreated>(&record)) ++created->recoveries;
    if (auto* broker = std::get_if<BrokerChanged>(&record))
      broker->registration->state = BrokerState::stopped;
    if (auto* reserved = std::get_if<ProducerIdsReserved>(&record))
      reserved->end.value += producer_ids_skipped;
    auto* topic = std::get_if<PartitionsAdded>(&record);
    if (topic == nullptr) continue;
    for (PartitionRegistration& registration : topic->partitions) {
      registration.leader = {};
      registration.leader_epoch.value += epochs_skipped;
      registration.isr.clear();
      registration.eligible.clear();
    }
  }
  return records;
}

namespace {

Task<> recover(NodeDirectories& directories, BrokerId node, std::optional<EtcdMember>& copied,
               std::size_t& topics) {
  Disk& disk = directories.disk();
  if (disk.exists(directories.metadata_file()))
    throw Error("this node is its cluster's only controller already: start it");
  if (!disk.exists(directories.quorum_directory() / "data"))
    throw Error("{} holds no metadata: run this on a controller that has kept its disk",
                directories.paths().front().string());
  const Path copy = directories.quorum_directory() / "recovery";
  copy_member(directories.quorum_directory(), copy);
  EtcdMember& member = copied.emplace(disk, copy, node);
  if (!member.plan())
    throw Error("the etcd member in {} never started", directories.quorum_directory().string());
  co_await member.check_version();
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
  const std::unique_ptr<MetadataStore> file = open_file_store(disk, directories.metadata_file());
  co_await file->seed(metadata.offset() + entries_skipped, snapshot);
  disk.remove(copy);
  topics = metadata.image().topics().size();
}

}  // namespace

std::size_t recover_quorum(NodeDirectories& directories, BrokerId node) {
  std::optional<EtcdMember> copied;  // It must outlive the loop's tasks.
  std::size_t topics = 0;
  io::run_to_end(recover(directories, node, copied, topics));
  return topics;
}

}  // namespace twinlog::engine
