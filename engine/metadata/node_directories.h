#pragma once

#include <optional>
#include <vector>

#include "engine/log/disk.h"
#include "engine/metadata/records.h"
#include "engine/metadata/store.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {

// What a node's log directories record: their cluster and node id, how its last run ended, and where its
// metadata is.
class NodeDirectories {
 public:
  struct LastRun {
    BrokerEpoch epoch;    // Unknown unless every directory tells of the same run.
    bool intact = false;  // No write of that run can have been lost.
    std::int32_t recoveries = -1;
  };

  // Throws Error if they belong to another cluster or node.
  NodeDirectories(Disk& disk, std::vector<Path> directories, const Settings& settings);

  [[nodiscard]] Disk& disk() const { return *disk_; }
  [[nodiscard]] const std::vector<Path>& paths() const { return directories_; }
  // As far as the directories and the settings tell.
  [[nodiscard]] const ClusterIdentity& identity() const { return identity_; }
  // Whether they have been part of a cluster.
  [[nodiscard]] bool used() const { return used_; }
  // Marks them as the cluster's. Throws Error if they are another's.
  void join(const ClusterIdentity& cluster);

  // In whichever directory has it, or else in the first. Throws Error if several have.
  [[nodiscard]] Path metadata_file() const { return locate("metadata.log"); }
  [[nodiscard]] Path quorum_directory() const { return locate("quorum"); }

  [[nodiscard]] LastRun last_run() const;
  // Durably. Call it before the run registers, and again once its logs are closed. Throws ErrorKind::disk.
  void note_run(BrokerEpoch epoch, std::int32_t recoveries, bool closed);

  // The last metadata entry that the broker applied. It is not synced, so it may be an earlier one, or none.
  [[nodiscard]] MetadataEntryId seen_entry() const;
  // Throws ErrorKind::disk.
  void note_seen_entry(MetadataEntryId entry);

 private:
  [[nodiscard]] Path locate(std::string_view name) const;

  Disk* disk_;
  std::vector<Path> directories_;
  BrokerId node_;
  ClusterIdentity identity_;
  bool used_ = false;
};

// What a new cluster's log begins with. It makes up the parts of the identity that are not known.
MetadataRecords bootstrap_records(ClusterIdentity identity, const ControllerAddresses& controllers);

}  // namespace twinlog::engine
