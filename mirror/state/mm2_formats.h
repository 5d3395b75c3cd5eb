#pragma once

// The records of MirrorMaker 2's internal topics, byte for byte.

#include <optional>
#include <string>
#include <string_view>

#include "common/client/partition_io.h"
#include "mirror/model/offsets.h"
#include "mirror/state/reports.h"

namespace twinlog::mirror::mm2 {

client::Message heartbeat(const std::string& source_alias, const std::string& target_alias, Timestamp time);

struct Checkpoint {
  std::string group;
  TopicPartition partition;  // As named on the target.
  SourceOffset upstream;
  TargetOffset downstream;
  std::string metadata;
  std::string restarts;  // As restarts_of() its link. It goes in a header, which MirrorMaker 2 does not read.

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

// One record's offsets on both sites.
struct OffsetSync {
  TopicPartition partition;  // As named on the source.
  SourceOffset upstream;
  TargetOffset downstream;

  friend bool operator==(const OffsetSync&, const OffsetSync&) = default;
};

inline std::string restarts_of(const LinkPosition& link) {
  return link.restarts == 0 ? "" : std::to_string(link.restarts);
}

// In its place, for a topic of the target's own that the source has a copy of.
std::string restarts_of_local(const Uuid& topic_id);

client::Message to_message(const Checkpoint& checkpoint);
client::Message to_message(const OffsetSync& sync);
// Each gives nothing for a record of another shape, which MirrorMaker 2 passes over too.
std::optional<Checkpoint> read_checkpoint(const records::Record& record);
// A checkpoint's key with an empty value takes it back. Kafka's readers pass over that, and fail on a
// tombstone.
client::Message no_checkpoint(const GroupPartition& name);
std::optional<GroupPartition> read_checkpoint_key(const records::Record& record);
std::optional<OffsetSync> read_offset_sync(const records::Record& record);

// A link's key in mm2-offsets. Connect compares keys as bytes, so order and spacing matter.
std::string position_key(std::string_view connector, std::string_view source_alias,
                         const TopicPartition& source);
// The value names the last record copied, and these the one after it.
std::string position_value(SourceOffset next);
// Nothing if the value names no record, which leaves the start to auto.offset.reset.
std::optional<SourceOffset> read_position_value(std::optional<std::string_view> value);

}  // namespace twinlog::mirror::mm2
