#pragma once

// Where a link goes on, given what is stored and what the sites hold now. No I/O.

#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "mirror/model/settings.h"
#include "mirror/state/journal.h"
#include "mirror/state/mm2_offsets.h"

namespace twinlog::mirror {

// One link's two partitions, as the sites describe them.
struct PartitionOffsets {
  std::string source_cluster;
  Uuid source_topic_id;
  SourceOffset source_start;
  SourceOffset source_end;

  std::string target_topic;
  Uuid target_topic_id;
  TargetOffset target_start;
  TargetOffset target_end;
  // Set if the target gave a write an offset that earlier records had: it has lost all from there on.
  std::optional<TargetOffset> target_lost_from;

  // The source's highest epoch up to the link's last, and where it ends. Unknown if it cannot say.
  LeaderEpoch source_epoch;
  SourceOffset source_epoch_end;
  LeaderEpoch source_leader_epoch;
  // Set if the source is known to hold other records from here on than those that were copied.
  std::optional<SourceOffset> diverges_at;
  std::string target_cluster;
  LeaderEpoch target_leader_epoch;
  // Of the epoch that the link last started under. Asked for only if it has checked offsets past its copies.
  TargetOffset target_epoch_end;

  // Where the target's copies end, as far as it has kept them.
  [[nodiscard]] TargetOffset kept_end() const {
    return std::min(target_end, target_lost_from.value_or(target_end));
  }
  // The progress of a link between these two topics that has copied nothing.
  [[nodiscard]] LinkPosition identities() const;
};

struct Stored {
  const LinkProgress* progress = nullptr;
  const Reset* reset = nullptr;  // One that is not applied yet.
  const Mm2Offset* mm2_offset = nullptr;
  // MirrorMaker 2's offset syncs as runs of one record, rising on both sites. Needed if adopts() holds.
  std::vector<Run> syncs;
  // With auto.offset.reset=latest: whether the flow has noted its first start, and what this partition was
  // then.
  bool has_first_start = false;
  struct FirstSeen {
    Uuid topic_id;
    SourceOffset end;
  };
  std::optional<FirstSeen> first_seen;
  bool is_purged = false;   // The source's application deletes the records that it has read.
  bool is_reverse = false;  // It copies a promoted topic back.
};

struct StartPosition {
  LinkProgress progress;
  std::string stall;  // If set, the link must not start, and `position` means nothing.
  std::vector<std::string> warnings;
  std::string notice;
  std::optional<LostRange> lost_by_source;  // Offsets that were copied, and may now hold other records.
  // The link does not simply continue, so its old sequence must not be used again.
  bool jumped = false;
  // No stored offset or reset gave this start, so records that the target already holds may be copied twice.
  bool unguided = false;
};

Stored stored_for(const Journal& journal, const Mm2Offsets& positions, const TopicPartition& source);

// Whether the progress is about the two topics that are there now.
bool is_same_pair(const LinkPosition& position, const PartitionOffsets& offsets);
// The first source offset that may hold another record than was copied from it. It is the progress if none
// does.
SourceOffset divergence_of(const LinkProgress& progress, const PartitionOffsets& offsets);
// Goes back to before the copies from `kept_end` on. Returns false if it has none there.
bool forget_lost_copies(LinkProgress& progress, TargetOffset kept_end);
// Whether the link will go on from an entry in mm2-offsets.
bool adopts(const Stored& stored);
StartPosition place(const Stored& stored, const PartitionOffsets& offsets, StartAt start_at);

// Adds a sync, in the order of its topic, to one partition's list. Older ones are thinned to bound the list.
void add_sync(std::vector<Run>& syncs, SourceOffset upstream, TargetOffset downstream);

}  // namespace twinlog::mirror
