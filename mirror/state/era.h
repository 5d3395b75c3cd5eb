#pragma once

// What a completed switch leaves in the state topic.

#include <string>
#include <vector>

#include "mirror/state/event.h"
#include "mirror/state/link_progress.h"

namespace twinlog::mirror {

// One of a flow's two sites.
enum class Side : std::int8_t { source = 0, target = 1 };

// Where a link's two partitions ended when it was switched.
struct SwitchOffsets {
  SourceOffset source_end;  // Unknown after a forced failover.
  TargetOffset target_end;
  SourceOffset rescued_end;  // What stayed on the source before this has been rescued.

  static void fields(auto& m, auto& field) {
    field(m.source_end);
    field(m.target_end);
    field(m.rescued_end, protocol::tagged(0));
  }
};

// One topic's part of an era. The Event with that era says who ordered it.
struct TopicEra {
  static constexpr std::size_t kept = 16;

  Side live{};
  Timestamp began = no_timestamp;
  Uuid source_topic_id;
  std::string target_topic;
  Uuid target_topic_id;
  std::vector<SwitchOffsets> switch_offsets;  // By partition.
  // After a failback or an undo: where the target's own topic of this name ended, if it stood in for the
  // source's.
  std::vector<TargetOffset> local_ends;

  static void fields(auto& m, auto& field) {
    field(m.live);
    field(m.began);
    field(m.source_topic_id);
    field(m.target_topic);
    field(m.target_topic_id);
    field(m.switch_offsets);
    field(m.local_ends);
  }
};

struct FenceName {
  Side side{};
  std::string topic;  // As named on that site.

  friend auto operator<=>(const FenceName&, const FenceName&) = default;
};

// Whether a site is to refuse applications' writes to a topic. One that is lifted stays stored, so that a
// fence which lands late is removed too.
struct Fence {
  bool holds = false;
  std::vector<std::string> mirror_principals;  // Of the flow that writes there.

  static void fields(auto& m, auto& field) {
    field(m.holds);
    field(m.mirror_principals);
  }
  friend bool operator==(const Fence&, const Fence&) = default;
};

// A group that a switch of the topic did not move.
struct GroupTopic {
  std::string group;
  std::string topic;

  friend auto operator<=>(const GroupTopic&, const GroupTopic&) = default;
};

}  // namespace twinlog::mirror
