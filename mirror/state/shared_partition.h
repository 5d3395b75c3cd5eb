#pragma once

// The other links that write to, or read from, one link's partitions. No I/O.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mirror/state/link_progress.h"

namespace twinlog::mirror {

struct OtherLink {
  std::string alias;  // Of its source site.
  TopicPartition source;
  LinkProgress progress;
  bool is_promoted = false;

  [[nodiscard]] ClusterTopic source_topic() const {
    return {progress.position.source_cluster, source.topic, progress.position.source_topic_id};
  }
  // Whether the offset was written while the link was failed over, when applications use its target.
  [[nodiscard]] bool was_promoted_at(TargetOffset offset) const {
    return (is_promoted && offset >= progress.position.target) ||
           progress.position.is_in_failover_range(offset);
  }
};

struct SharedPartition {
  std::vector<OtherLink> siblings;  // They write to the same target partition.
  // It copies this link's target partition into its source partition.
  std::optional<OtherLink> opposite;
  std::vector<OtherLink> feeders;  // The others that write to the source partition.
  // More whose copies the link leaves out: the opposite link while it still takes the source for an earlier
  // topic, and for a reverse link those from third sites.
  std::vector<OtherLink> left_out;
  bool is_two_way = false;  // Applications write to both partitions, and each is copied to the other.

  // Whether the opposite link made a source batch from the present target topic. Its copies of an earlier
  // topic of that name are records that the target lacks.
  [[nodiscard]] Authorship came_from_target(const records::BatchHeader& header) const {
    if (!opposite || header.base_offset < on_wire(opposite->progress.position.earlier_topic_end))
      return Authorship::no;
    return opposite->progress.wrote(header);
  }
  [[nodiscard]] bool is_left_out(const records::BatchHeader& header) const {
    return std::ranges::any_of(
        left_out, [&](const OtherLink& link) { return link.progress.wrote(header) == Authorship::yes; });
  }
  // Whether a source batch is a copy that does not belong on the target.
  [[nodiscard]] bool leaves_out(const records::BatchHeader& header) const {
    return came_from_target(header) == Authorship::yes || is_left_out(header);
  }
  // Whether a target batch is rightly another writer's. `own` is this link's progress.
  [[nodiscard]] bool is_anothers(const records::BatchHeader& header, const LinkProgress& own) const {
    for (const OtherLink& sibling : siblings) {
      if (sibling.progress.wrote(header) != Authorship::no) return true;
      if (sibling.was_promoted_at(TargetOffset{header.base_offset.value}) &&
          own.wrote(header) != Authorship::yes)
        return true;
    }
    return is_two_way && own.wrote(header) != Authorship::yes;
  }
  // Whether the target partition is meant to hold more than this link's copies.
  [[nodiscard]] bool has_other_writers() const { return is_two_way || !siblings.empty(); }
};

}  // namespace twinlog::mirror
