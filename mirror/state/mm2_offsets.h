#pragma once

#include <map>
#include <string>

#include "common/client/cluster.h"
#include "mirror/model/offsets.h"

namespace twinlog::mirror {

// A link's newest entry in mm2-offsets.
struct Mm2Offset {
  std::optional<SourceOffset> next;  // None for a tombstone.
  bool ours = false;
  Offset entry;             // Its offset in the topic.
  TargetOffset copies_end;  // Ours only: the target had this many offsets, at least.
};

// MirrorMaker 2's record of progress, mm2-offsets. Twinlog writes it so that MirrorMaker 2 can take
// over, and reads it to take over in turn. Our entries carry a header.
class Mm2Offsets {
 public:
  Mm2Offsets(client::Cluster& target, std::string topic, std::string connector, std::string source_alias);

  // Reads what was added since the last call, or all of it. A missing topic is an empty one.
  Task<> read();
  // Null if the link has no entry.
  [[nodiscard]] const Mm2Offset* find(const TopicPartition& source) const;
  struct Position {
    SourceOffset next;  // The first that is left to copy. An unknown one removes the entry.
    TargetOffset copies_end;
  };
  Task<> write(const std::map<TopicPartition, Position>& positions);

 private:
  Task<> read_partition(std::int32_t partition);

  client::Cluster* target_;
  std::string topic_;
  std::string connector_;
  std::string source_alias_;
  std::vector<Offset> read_up_to_;  // By partition.
  std::map<std::string, Mm2Offset, std::less<>> by_key_;
};

}  // namespace twinlog::mirror
