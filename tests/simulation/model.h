#pragma once

// What was written, and what each partition has shown to a read_committed consumer. It shares no code with
// the mirror: a record is known by the id in its header, and never by an offset map.

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"

namespace twinlog::simulation {

// Counts up, in the order in which applications make records.
using RecordId = std::int64_t;
inline constexpr RecordId no_record_yet = std::numeric_limits<RecordId>::max();
inline constexpr std::string_view id_header = "id";

struct LogName {
  std::string site;
  TopicPartition partition;

  friend auto operator<=>(const LogName&, const LogName&) = default;
};

inline std::string to_string(const LogName& name) { return name.site + ':' + to_string(name.partition); }

struct Content {
  std::string key;
  std::optional<std::string> value;
  Timestamp timestamp;

  friend bool operator==(const Content&, const Content&) = default;
};

struct Written {
  LogName origin;
  Content content;
  bool may_repeat = false;   // MirrorMaker 2 copied it, and was killed before it stored that.
  bool is_given_up = false;  // The operator has deleted or dismissed it, so no site need have it.
};

// One record at one offset.
struct Entry {
  RecordId id = 0;
  Offset offset;
  Instant seen;
  bool is_present = true;
  Instant removed = Instant::max();  // When a leader first lacked it, for whatever reason.
  Instant lost = Instant::max();     // When the site lost it with the tail of its log.
  int rescues = 0;                   // How often it was rescued on its way here.
  int replays = 0;
  LeaderEpoch epoch;

  [[nodiscard]] bool was_removed() const { return removed != Instant::max(); }
  [[nodiscard]] bool is_lost() const { return lost != Instant::max(); }
};

struct Log {
  // Its entries for the record that are not lost, or were not at that time.
  [[nodiscard]] std::vector<const Entry*> find(RecordId id, Instant time = Instant::max()) const;
  [[nodiscard]] bool has_had(RecordId id) const { return places.contains(id); }

  // A link may then copy records again, since gaps hide where the loss began.
  [[nodiscard]] bool has_lost_among_gaps() const { return is_compacted && lost_tail != Instant{}; }

  bool is_compacted = false;
  bool is_rescue = false;      // It takes records by no link.
  std::vector<Entry> history;  // In the order in which they were first seen.
  std::multimap<RecordId, std::size_t> places;
  Offset start{0};
  Offset stable_end{0};
  Offset high_watermark{0};
  std::set<RecordId> undecided;  // Past the last stable offset.
  std::set<RecordId> aborted;    // Though a loss of their marker may let them be committed after all.
  // Retention took them before a reader could have them, when it moved the log's start to these offsets.
  std::map<RecordId, Offset> expired_unseen;
  std::map<RecordId, Instant>
      lost_undecided;        // Lost with the tail before a reader could have them, and when.
  Instant lost_tail;         // When it last did.
  RecordId first_id = 0;     // Earlier records were deleted with an earlier topic of this name.
  bool is_restored = false;  // Those may then come back.
};

// The promise that the records which applications write to `source` reach `target`.
struct Link {
  LogName source;
  LogName target;
  bool may_repeat = false;
  RecordId first_owed = 0;  // Earlier ones were left behind, at a first start.
  RecordId first_paused = no_record_yet;
  Instant repeated_expired;   // When it last repeated a record whose unrecorded copy had expired.
  std::size_t copied_to = 0;  // The place in the source's history after the last record that has a copy.
};

struct Model {
  RecordId write(LogName origin, Content content);
  [[nodiscard]] RecordId next_id() const { return std::ssize(records); }
  [[nodiscard]] const Written& record(RecordId id) const { return records.at(static_cast<std::size_t>(id)); }
  [[nodiscard]] Link* find_link(const LogName& source, const LogName& target);
  // "record 7 (A:orders-0 offset 3, B:orders-0 offset 2)", with its own partition first.
  [[nodiscard]] std::string describe(RecordId id) const;

  // Whether the link must copy this entry of its source, as long as that keeps it.
  [[nodiscard]] bool owes(const Link& link, const Entry& entry) const;
  // The records that the source has held from `since` until now, and of which the target had no copy in that
  // time.
  [[nodiscard]] std::vector<const Entry*> missing(const Link& link, Instant since) const;
  // Whether anything has happened by which a copy may rightly differ from its source.
  [[nodiscard]] bool may_differ() const;

  bool has_switches = false;     // Links then only say where applications may write.
  std::vector<Written> records;  // By id.
  std::map<LogName, Log> logs;
  std::vector<Link> links;
  std::set<Uuid> deleted_topics;
  std::set<std::string> retired_topics;
  std::vector<Instant> forced_failbacks;
  std::vector<Instant> reversals;  // That succeeded.
  int repeats = 0;                 // That were allowed.
};

}  // namespace twinlog::simulation
