#pragma once

// The other links that write to, or read from, one link's partitions. No I/O.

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
};

struct SharedPartition {
  std::vector<OtherLink> siblings;  // They write to the same target partition.
  // It copies this link's target partition into its source partition.
  std::optional<OtherLink> opposite;
  std::vector<OtherLink> feeders;  // The others that write to the source partition.
  bool is_two_way = false;         // Applications write to both partitions, and each is copied to the other.

  // Whether a source batch is a copy of the target's own records, which the link leaves out.
  [[nodiscard]] bool is_echo(const records::BatchHeader& header) const {
    return opposite && opposite->progress.wrote(header) == Authorship::yes;
  }
  // Whether a target batch is rightly another writer's. `own` is this link's progress.
  [[nodiscard]] bool is_anothers(const records::BatchHeader& header, const LinkProgress& own) const {
    for (const OtherLink& sibling : siblings) {
      if (sibling.progress.wrote(header) != Authorship::no) return true;
    }
    return is_two_way && own.wrote(header) != Authorship::yes;
  }
  // Whether the target partition is meant to hold more than this link's copies.
  [[nodiscard]] bool has_other_writers() const { return is_two_way || !siblings.empty(); }
};

}  // namespace twinlog::mirror
