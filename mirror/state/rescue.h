#pragma once

// Records that an inactive site took, and that the live one lacks. No I/O.

#include <string>
#include <vector>

#include "mirror/state/era.h"

namespace twinlog::mirror {

struct RescueName {
  Side side{};
  TopicPartition partition;  // As named on that site.
  Timestamp since;           // The switch after which that site was inactive.

  friend auto operator<=>(const RescueName&, const RescueName&) = default;
};

// Records are being written under this producer id, from this offset on.
struct WriteStart {
  ProducerId producer;
  Offset from;

  static void fields(auto& m, auto& field) {
    field(m.producer);
    field(m.from);
  }
};

// So many of a rescue's records need no replay. They lie before `end`.
struct KeptReplay {
  Offset end;
  std::int64_t records = 0;

  friend bool operator==(const KeptReplay&, const KeptReplay&) = default;
};

// Where a replay has written its records, so that their loss there can be seen.
struct FinishedReplay {
  Uuid topic_id;
  Offset from;
  Offset end;          // After the last of them.
  Offset copied_from;  // Their copies on the other site lie at or after this.
  KeptReplay before;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.topic_id, m.from, m.end, m.copied_from, m.before.end, m.before.records);
  }
  friend bool operator==(const FinishedReplay&, const FinishedReplay&) = default;
};

struct GroupReading {
  std::string group;
  Offset read_to{0};
  bool is_placed_before = false;  // A failback has left it where it reads the rest on its way.

  static void fields(auto& m, auto& field) {
    field(m.group);
    field(m.read_to);
    field(m.is_placed_before);
  }
};

// Offsets are those of the partition that took the records, unless said otherwise.
struct Rescue {
  enum class Ending : std::int8_t { none = 0, replayed = 1, dismissed = 2, merged = 3 };

  std::string topic;  // As named on the source.
  bool is_compacted = false;
  std::int64_t records = 0;
  Offset first;
  Offset last;
  Offset counted_end{0};
  std::vector<LostRange> lost;  // An unknown end means all from the first on.
  std::vector<GroupReading> groups;

  std::string saved_to;  // On the target.
  Offset saved_from;     // In that topic.
  Offset saved_end{0};
  WriteStart saving;
  Offset appended_end{0};  // Likewise for the end of the copy.
  WriteStart appending;
  // Failbacks have written the target's records to the source under these ids, to merge a table.
  std::vector<ProducerId> repeated_by;

  bool is_off_live_site = false;  // No later group can read them, so they always need a decision.

  Ending ending{};  // Of the records before `ended_at`.
  Offset ended_at{0};
  std::int64_t ended_records = 0;
  std::int64_t dismissed_records = 0;  // Among those.
  Side replayed_on{};
  WriteStart replaying;
  FinishedReplay replayed;  // Its end is unknown unless the last ending was a replay.

  [[nodiscard]] bool is_empty() const { return records == 0 && lost.empty(); }
  [[nodiscard]] std::int64_t open_records() const { return records - ended_records; }
  // The groups that have not read all of the open records, and will not.
  [[nodiscard]] std::vector<std::string> groups_that_miss() const;
  // Those that have read some of them, or will.
  [[nodiscard]] std::vector<std::string> groups_that_read() const;
  [[nodiscard]] bool is_unread() const {
    return open_records() > 0 && (is_off_live_site || groups.empty() || !groups_that_miss().empty());
  }

  void note_reading(const std::string& group, Offset committed);
  // Where a failback puts the group.
  void note_placement(const std::string& group, Offset offset);
  // Where the group is when a later failover takes it away.
  void note_departure(const std::string& group, Offset committed);
  void end(Ending how);
  // The live site has lost the rest of the last replay.
  void reopen(KeptReplay kept);

  static void fields(auto& m, auto& field) {
    field(m.topic);
    field(m.is_compacted);
    field(m.records);
    field(m.first);
    field(m.last);
    field(m.counted_end);
    field(m.lost);
    field(m.groups);
    field(m.saved_to);
    field(m.saved_from);
    field(m.saved_end);
    field(m.saving);
    field(m.appended_end);
    field(m.appending);
    field(m.ending);
    field(m.ended_at);
    field(m.ended_records);
    field(m.replayed_on);
    field(m.replaying);
    field(m.repeated_by, protocol::tagged(0));
    field(m.is_off_live_site, protocol::tagged(1));
    field(m.replayed, protocol::tagged(2));
    field(m.dismissed_records, protocol::tagged(3));
  }
};

}  // namespace twinlog::mirror
