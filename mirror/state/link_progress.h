#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <algorithm>
#include "common/protocol/field.h"
#include "common/records/batch.h"
#include "mirror/model/offset_map.h"

namespace twinlog::mirror {

// Which source records are given sequences. Two writers may share an epoch only if they agree on
// that, so `unstable` (a compacted source, a transform) never matches, not even itself.
enum class Selection : std::int8_t { unstable = 0, committed = 1, everything = 2 };

// Source offsets that retention removed before they were copied.
struct LostRange {
  SourceOffset first;
  SourceOffset end;

  static void fields(auto& m, auto& field) { protocol::each(field, m.first, m.end); }
  friend bool operator==(const LostRange&, const LostRange&) = default;
};

// A group at one of these source offsets may have committed it before the source lost its records from
// `lost_from` on, and so have read none of those that took their place.
struct StaleCommits {
  SourceOffset first;
  SourceOffset end;
  SourceOffset lost_from;

  static void fields(auto& m, auto& field) { protocol::each(field, m.first, m.end, m.lost_from); }
  friend bool operator==(const StaleCommits&, const StaleCommits&) = default;
};

// The offsets that each site gained between a failover and its failback. Of these, the map has the records
// that was copied back. The source's others were rescued.
struct FailoverRange {
  SourceOffset source;
  SourceOffset source_end;
  TargetOffset target;
  TargetOffset target_end;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.source, m.source_end, m.target, m.target_end);
  }
  friend bool operator==(const FailoverRange&, const FailoverRange&) = default;
};

// The header that marks a rescued record, and holds the time of its failover.
inline constexpr std::string_view rescue_header = "twinlog.failover";

struct BackTranslation {
  SourceOffset offset;
  bool exact = true;
};

// A link writes under this producer id from `first` on. A write can land late, so the range has no end.
struct LinkProducer {
  ProducerId id;  // Unknown while the target refuses idempotent writes.
  TargetOffset first;

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.first); }
  friend bool operator==(const LinkProducer&, const LinkProducer&) = default;
};

// A topic on one cluster.
struct ClusterTopic {
  std::string cluster;
  std::string topic;
  Uuid id;

  // Brokers before Kafka 2.8 have no topic ids.
  [[nodiscard]] bool is(const ClusterTopic& other) const {
    return cluster == other.cluster && topic == other.topic &&
           (!id.known() || !other.id.known() || id == other.id);
  }

  static void fields(auto& m, auto& field) { protocol::each(field, m.cluster, m.topic, m.id); }
  friend bool operator==(const ClusterTopic&, const ClusterTopic&) = default;
};

// Records in a copy that no link wrote.
struct ForeignWrites {
  std::int64_t count = 0;
  TargetOffset first;
  TargetOffset last;
  ProducerId producer;  // Of the last.

  static void fields(auto& m, auto& field) { protocol::each(field, m.count, m.first, m.last, m.producer); }
  friend bool operator==(const ForeignWrites&, const ForeignWrites&) = default;
};

// No record that a link has read, from offset `first` on, has a timestamp above `max_timestamp`.
struct ReadRange {
  SourceOffset first;
  Timestamp max_timestamp = no_timestamp;

  static void fields(auto& m, auto& field) { protocol::each(field, m.first, m.max_timestamp); }
  friend bool operator==(const ReadRange&, const ReadRange&) = default;
};

// Whether one link wrote a batch of its target partition.
enum class Authorship : std::uint8_t {
  no,
  yes,
  not_known_yet,  // The link writes without a producer id, and has not stored its progress this far.
  mirror_maker,   // The batch lies among those that MirrorMaker 2 copied before the link took over.
};

// How far one link has come.
struct LinkPosition {
  static constexpr std::size_t lost_ranges_kept = 32;
  static constexpr std::size_t epochs_kept = 8;
  static constexpr std::size_t failover_ranges_kept = 64;
  static constexpr std::size_t producers_kept = 64;
  static constexpr std::size_t stale_commits_kept = 64;

  std::string source_cluster;
  Uuid source_topic_id;
  std::string target_topic;
  Uuid target_topic_id;

  SourceOffset source;              // Nothing before this is left to copy.
  TargetOffset target;              // Any record that is copied later lies at or after this.
  records::ProducerStamp producer;  // For the next record. Unknown while no id of our own is in use.
  Selection selection = Selection::unstable;
  bool resolved = true;  // No write after this point has landed, or still can.

  Offset adopted_entry;  // The last entry of mm2-offsets, by another writer, that was obeyed.
  Offset applied_reset;  // The last reset or seed in the state topic that was obeyed.
  std::vector<LostRange> lost;
  // The newest, rising. They show where a source that has lost records parts from what was read.
  std::vector<EpochStart> source_epochs;
  // The source leader's when the link started, for as long as no batch has shown one.
  LeaderEpoch started_under;
  std::int64_t lost_count = 0;        // Of offsets, in all ranges there have been.
  std::int64_t skipped_count = 0;     // Of records that the target refused.
  std::vector<SourceOffset> skipped;  // The newest of those, as many as lost ranges.
  std::vector<FailoverRange> failover_ranges;

  std::vector<LinkProducer> producers;
  std::string target_cluster;
  // Other topics whose records the link has copied, since they were copied into its source.
  std::vector<ClusterTopic> upstream;
  // The writer of every batch before this is known, and none of them is a copy that the map lacks.
  TargetOffset checked;
  TargetOffset others_end;  // After the last batch that anything else is known to have written.
  ForeignWrites foreign;
  // All that the source held at this time is copied. Kept up only for a compacted source.
  Timestamp caught_up = no_timestamp;
  SourceOffset tombstones_doubted;  // The last gap from which the source may have cleaned a tombstone unseen.
  // Before this the target has copies of records that the source has lost, or of a topic that was recreated.
  TargetOffset orphans_end;
  TargetOffset earlier_topic_end;  // Before this, the link's copies are of a source topic that is gone.
  SourceOffset passed_first;       // A reset moved the link from here to `passed_end`, without copying.
  SourceOffset passed_end;
  ReadRange read;            // It reaches at least to `source`.
  LeaderEpoch target_epoch;  // The target leader's when the link started.
  // How often the link has begun again with other topics or offsets, which voids its earlier checkpoints.
  std::int32_t restarts = 0;
  // Of a reverse link: the producers on its source whose batches its target has already.
  std::vector<LinkProducer> left_out;
  SourceOffset last_left_out;  // Of the last such batch that it has passed.
  Timestamp last_transaction =
      no_timestamp;  // Of the newest batch read that was part of one, within seconds.
  // From here on the link has made every copy itself, so a hole holds only what the source has compacted
  // away.
  SourceOffset copied_from;
  std::vector<StaleCommits> stale_commits;
  TargetOffset
      aborted_copy;  // A record in the map, from a failover, whose commit marker the target has lost.

  [[nodiscard]] bool has_new_leader(LeaderEpoch of_source) const { return of_source != started_under; }
  // Too many become one range, which holds them all.
  void note_stale_commits(StaleCommits stale);
  // Where a consumer goes on from what it has committed. If a later leader epoch than that of its last record
  // begins before its offset, the source has lost what it read from there on.
  [[nodiscard]] SourceOffset validate(SourceOffset committed, LeaderEpoch epoch) const;
  // How far a group with this committed offset is sure to have read what the source holds now.
  [[nodiscard]] SourceOffset read_to(SourceOffset committed) const;
  // Where the link first wrote, as far as `producers` reaches back. Unknown if it has none.
  [[nodiscard]] TargetOffset first_written() const;
  // Known only as far as `checked`.
  [[nodiscard]] bool has_other_writers() const { return others_end.known(); }
  // Whether the target gained the offset between a failover and its failback.
  [[nodiscard]] bool is_in_failover_range(TargetOffset offset) const {
    return std::ranges::any_of(failover_ranges, [offset](const FailoverRange& failed_over) {
      return failed_over.target <= offset && offset < failed_over.target_end;
    });
  }

  static void fields(auto& m, auto& field) {
    field(m.source_cluster);
    field(m.source_topic_id);
    field(m.target_topic);
    field(m.target_topic_id);
    field(m.source);
    field(m.target);
    field(m.producer.id);
    field(m.producer.epoch);
    field(m.producer.sequence);
    field(m.selection);
    field(m.resolved);
    field(m.adopted_entry);
    field(m.applied_reset);
    field(m.lost);
    field(m.source_epochs);
    field(m.started_under);
    field(m.lost_count);
    field(m.skipped_count);
    field(m.skipped, protocol::tagged(0));
    field(m.failover_ranges, protocol::tagged(1));
    field(m.producers, protocol::tagged(2));
    field(m.target_cluster, protocol::tagged(3));
    field(m.upstream, protocol::tagged(4));
    field(m.checked, protocol::tagged(5));
    field(m.others_end, protocol::tagged(6));
    field(m.foreign, protocol::tagged(7));
    field(m.caught_up, protocol::tagged(8));
    field(m.tombstones_doubted, protocol::tagged(9));
    field(m.orphans_end, protocol::tagged(10));
    field(m.earlier_topic_end, protocol::tagged(11));
    field(m.passed_first, protocol::tagged(12));
    field(m.passed_end, protocol::tagged(13));
    field(m.read, protocol::tagged(14));
    field(m.target_epoch, protocol::tagged(15));
    field(m.restarts, protocol::tagged(20));
    field(m.left_out, protocol::tagged(21));
    field(m.last_transaction, protocol::tagged(22));
    field(m.copied_from, protocol::tagged(23));
    field(m.stale_commits, protocol::tagged(24));
    field(m.aborted_copy, protocol::tagged(25));
    field(m.last_left_out, protocol::tagged(26));
  }
  friend bool operator==(const LinkPosition&, const LinkPosition&) = default;
};

// One link's position and offset map, which change together. Does no I/O.
struct LinkProgress {
  LinkPosition position;
  OffsetMap map;

  // The run must begin at or after the position, on both sites.
  void add(Run run);
  // Goes back, so that the records from `offset` on are copied again, to `target` or after.
  void rewind(SourceOffset offset, TargetOffset target);
  // Copies that the map lacks may follow the position, so offsets up to the next run translate to before
  // them.
  void open_hole() { map.append({{position.source, position.target, 0}, true}); }
  void note_lost(LostRange range);
  // Passes over a record that the target refuses.
  void skip(SourceOffset offset);
  // Call before the position passes `start.first`. An epoch that is not new is ignored.
  void note_epoch(EpochStart start);
  // Call before the position passes any record of the fetch from `range.first`.
  void note_read(ReadRange range);
  // Call before anything is sent under the id. Returns whether it is new.
  bool note_producer(ProducerId id);
  [[nodiscard]] Authorship wrote(const records::BatchHeader& header) const;

  // Whether the target may have the copy of a record at or after this offset.
  [[nodiscard]] bool has_copies_from(SourceOffset offset) const;
  // The source's leader epoch that placing the link asks about: that of the last offset before the
  // progress, or else the one that it started under.
  [[nodiscard]] LeaderEpoch last_epoch() const;
  // Given the source's highest epoch up to last_epoch() and where that ends, the offset from which the
  // source may differ from what was read. It is never too late.
  [[nodiscard]] SourceOffset divergence(LeaderEpoch epoch, SourceOffset end) const;

  // Where a reader of the source's `offset` goes on reading on the target. It is never past the last
  // copied record; for an offset that the copy has not reached, that makes it inexact.
  [[nodiscard]] Translation translate(SourceOffset offset) const;
  // The same for an offset that a group has committed, which may be stale.
  [[nodiscard]] Translation translate_committed(SourceOffset committed) const;
  // The same from the target to the source.
  [[nodiscard]] BackTranslation translate_back(TargetOffset offset) const;
};

}  // namespace twinlog::mirror
