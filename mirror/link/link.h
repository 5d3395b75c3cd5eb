#pragma once

#include <memory>
#include <optional>

#include "common/base/retry.h"
#include "mirror/link/link_start.h"
#include "mirror/link/link_state.h"
#include "mirror/state/commands.h"

namespace twinlog::mirror {

// One link on one worker: when it starts, and what each fault leads to. Does no I/O and reads no clock.
//
//   waiting --begin_start--> starting --end_start--> waiting
//   waiting --enter_pipeline--> copying --leave_pipeline--> waiting
class Link {
 public:
  enum class Phase : std::uint8_t { waiting, starting, copying };

  Link(LinkId id, TopicPartition source) : id_(id), source_(std::move(source)), slot_(slot_of(source_)) {}

  [[nodiscard]] LinkId id() const { return id_; }
  [[nodiscard]] const TopicPartition& source() const { return source_; }
  [[nodiscard]] Slot slot() const { return slot_; }
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool is_copying() const { return phase_ == Phase::copying; }
  // Null while it is not wanted.
  [[nodiscard]] const MirroredTopic* topic() const { return topic_.get(); }
  // Whether this worker may work on its slot.
  [[nodiscard]] bool has_slot() const { return generation_.known(); }
  [[nodiscard]] bool is_on_hold() const { return is_on_hold_; }
  // Of its slot, and the time, when it last entered the pipeline.
  [[nodiscard]] Generation copies_in() const { return copies_in_; }
  [[nodiscard]] Instant started() const { return started_; }

  // Each returns whether the change calls for restart().
  [[nodiscard]] bool set_topic(std::shared_ptr<const MirroredTopic> topic);
  // `keeps_progress` says whether the journal still holds what its last run copied.
  [[nodiscard]] bool set_generation(Generation generation, bool keeps_progress);
  [[nodiscard]] bool set_on_hold(bool is_on_hold) {
    return std::exchange(is_on_hold_, is_on_hold) != is_on_hold;
  }

  // Outdates a start that is under way. A link that is copying must be stopped by the caller.
  void interrupt() { outdated_ = phase_ == Phase::starting; }
  // The same, and with no wait after earlier faults.
  void restart();

  // When it is to start. Nothing if it runs, or may not.
  [[nodiscard]] std::optional<Instant> due() const;
  // The result points into this link.
  LinkStart begin_start();
  // Returns false if the start is outdated, and its result means nothing.
  [[nodiscard]] bool end_start(const LinkStart& start);
  void enter_pipeline(LinkStart& start, Instant now);
  // Returns whether that ends a series of faults.
  [[nodiscard]] bool note_copied(const Run& run);
  void leave_pipeline() {
    phase_ = Phase::waiting;
    due_ = {};
  }

  struct StopFacts {
    records::ProducerStamp producer;  // For its next record.
    bool skips_refused_records = false;
    bool is_transactional = false;
  };
  enum class Reaction : std::uint8_t { start_again, drop_idempotence, skip_record, wait };
  // After leave_pipeline(), unless the slot is lost. The last calls for wait_after().
  [[nodiscard]] Reaction react(const LinkStop& stop, const StopFacts& facts, Instant now);
  // Returns whether the fault has lasted, or will, so that the link is stalled.
  [[nodiscard]] bool wait_after(const LinkStop& stop, Instant now);

  // The target has given a write an offset that earlier records had. The link must stop, and copy those
  // again.
  void note_target_lost(TargetOffset from) {
    target_lost_from_ = std::min(from, target_lost_from_.value_or(from));
  }
  [[nodiscard]] bool has_target_lost() const { return target_lost_from_.has_value(); }

  // Ends the stall of a link that has been in the pipeline for a while, and returns whether it has.
  bool check_health(Instant now);
  // Why a link that has met no lasting fault does not move. Pass none when it moves again.
  void set_standstill(std::optional<Stall> stall) { standstill_ = std::move(stall); }
  [[nodiscard]] bool has_lasting_fault() const { return stall_.has_value(); }
  [[nodiscard]] const std::optional<Stall>& stall() const { return stall_ ? stall_ : standstill_; }
  // Why it last stopped, unless it has copied since.
  [[nodiscard]] const std::string& last_fault() const { return last_fault_; }
  [[nodiscard]] LinkState state() const;

 private:
  LinkId id_;
  TopicPartition source_;
  Slot slot_;
  std::shared_ptr<const MirroredTopic> topic_;
  Generation generation_;
  bool is_on_hold_ = false;

  Phase phase_ = Phase::waiting;
  Instant due_;
  bool outdated_ = false;
  Generation copies_in_;
  Instant started_;

  // What the next start must know.
  bool needs_new_epoch_ = false;
  std::optional<records::ProducerStamp> stuck_at_;
  std::optional<TargetOffset> awaited_end_;
  std::optional<TargetOffset> target_lost_from_;
  std::optional<RejectedRecord> rejected_;
  bool retries_rejected_ = false;

  Retry retry_;
  Retry out_of_order_;  // Refusals of `refused_stamp_`.
  records::ProducerStamp refused_stamp_;
  std::optional<Stall> stall_;
  std::optional<Stall> standstill_;
  std::string last_fault_;
};

}  // namespace twinlog::mirror
