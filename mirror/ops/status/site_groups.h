#pragma once

#include "common/client/groups.h"
#include "mirror/state/flow_context.h"
#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {

struct SiteGroups {
  std::map<std::string, client::CommittedOffsets> positions;
  std::set<std::string> live;                        // Those with members.
  std::set<std::string> share_groups;                // Their start offsets stand for committed offsets.
  std::map<std::string, std::string> unknown_types;  // Of groups that have no entry above.

  // Unknown if there is none.
  [[nodiscard]] Offset position(const std::string& group, const TopicPartition& partition) const;
};

// The site's groups that `chosen` accepts, without those of drills.
Task<SiteGroups> read_groups(client::Cluster& site, NameFilter chosen);

struct StoredCheckpoint : mm2::Checkpoint {
  Timestamp written;
};
using Checkpoints = std::map<GroupPartition, StoredCheckpoint>;

// Each group's last checkpoints, of those that `counts`. None if their topic is missing.
Task<Checkpoints> read_checkpoints(FlowContext& flow, NameFilter chosen,
                                   std::function<bool(const mm2::Checkpoint&)> counts = {});

}  // namespace twinlog::mirror
