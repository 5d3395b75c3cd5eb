#include "mirror/link/start_position.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

constexpr std::size_t most_syncs = 4096;

// Brokers before Kafka 2.8 have no ids, and an upgrade gives them some.
bool differ(const Uuid& stored, const Uuid& now) { return stored.known() && now.known() && stored != now; }

class StartPlanner {
 public:
  StartPlanner(const Stored& stored, const PartitionOffsets& offsets, StartAt start_at)
      : stored_(stored), offsets_(offsets), start_at_(start_at) {}

  StartPosition run() && {
    if (stored_.progress != nullptr) {
      progress() = *stored_.progress;
      check_identities();
    } else {
      start_afresh();
      placed_.unguided = true;
    }
    if (!placed_.stall.empty()) return std::move(placed_);

    std::vector<EpochStart> epochs = position().source_epochs;
    check_source_epoch();
    check_target_end();
    forget_lost_checks();
    keep_epochs(std::move(epochs));
    apply_commands();
    if (placed_.unguided && stored_.progress == nullptr) start_unguided();
    check_source_range();

    position().source_cluster = offsets_.source_cluster;
    position().source_topic_id = offsets_.source_topic_id;
    position().target_topic = offsets_.target_topic;
    position().target_topic_id = offsets_.target_topic_id;
    position().target_cluster = offsets_.target_cluster;
    if (!position().checked.known()) position().checked = position().target;
    if (!position().copied_from.known()) position().copied_from = position().source;
    if (placed_.unguided && offsets_.target_end > offsets_.target_start)
      position().others_end = offsets_.target_end;
    return std::move(placed_);
  }

 private:
  LinkProgress& progress() { return placed_.progress; }
  LinkPosition& position() { return placed_.progress.position; }
  void warn(std::string text) { placed_.warnings.push_back(std::move(text)); }

  [[nodiscard]] bool has_new_reset() const {
    const Reset* reset = stored_.reset;
    return reset != nullptr && reset->source_cluster == offsets_.source_cluster &&
           !differ(reset->source_topic_id, offsets_.source_topic_id);
  }

  void start_afresh() {
    if (stored_.progress != nullptr) ++position().restarts;
    position().left_out.clear();
    progress().map.truncate(SourceOffset{0});
    position().source_epochs.clear();
    position().failover_ranges.clear();
    position().skipped.clear();
    position().stale_commits.clear();
    position().read = {};
    position().aborted_copy = {};
    position().source = position().copied_from = offsets_.source_start;
    position().target = position().checked = offsets_.target_end;
    position().tombstones_doubted = position().passed_first = position().passed_end = {};
    placed_.jumped = true;
    has_history_ = false;
  }

  // The target keeps the copies of records that the source does not have any more.
  void start_after_orphans() {
    if (progress().map.last()) position().orphans_end = position().target;
    start_afresh();
  }

  void start_on_another_source() {
    start_after_orphans();
    position().earlier_topic_end = offsets_.target_end;
  }

  void start_on_another_target() {
    const bool is_recreated = position().target_topic == offsets_.target_topic;
    // Until it noticed, the link may have written to the new topic of that name.
    for (LinkProducer& used : position().producers) used.first = TargetOffset{0};
    if (!is_recreated) position().producers.clear();
    position().upstream.clear();
    position().others_end = position().orphans_end = position().earlier_topic_end = {};
    position().foreign = {};
    start_afresh();
    // A recreated copy has no history, so the writers of all that it holds are looked at.
    if (is_recreated) position().checked = offsets_.target_start;
  }

  void check_identities() {
    if (position().source_cluster != offsets_.source_cluster) {
      if (!has_new_reset()) {
        placed_.stall = fmt::format(
            "the source's cluster id is {}, and was {} when this link last ran; check bootstrap.servers, or "
            "accept "
            "the new cluster with `twinlog reset`",
            offsets_.source_cluster, position().source_cluster);
      }
      start_on_another_source();
      if (is_another_target()) start_on_another_target();
    } else if (position().target_topic != offsets_.target_topic) {
      warn(fmt::format("it was copied to {} before, and starts again for the new name",
                       position().target_topic));
      start_on_another_target();
      placed_.unguided = true;
    } else if (is_another_target()) {
      warn("the target topic was recreated, so the source is copied again from its start");
      start_on_another_target();
    } else if (differ(position().source_topic_id, offsets_.source_topic_id)) {
      warn("the source topic was recreated, so it is copied from its start, after the old topic's records");
      start_on_another_source();
    }
  }

  [[nodiscard]] bool is_another_target() {
    return position().target_topic != offsets_.target_topic ||
           differ(position().target_topic_id, offsets_.target_topic_id);
  }

  void check_source_epoch() {
    const SourceOffset divergence = has_history_ ? divergence_of(progress(), offsets_) : position().source;
    if (divergence < position().source) {
      warn(
          fmt::format("the source has lost its offsets {}-{} after they were copied; the target keeps those "
                      "records, and what the source holds there now is copied after them",
                      divergence.value, position().source.value - 1));
      placed_.lost_by_source = {divergence, position().source};
      // Without its marker, a transaction that was copied is aborted.
      const bool may_have_aborted = progress().map.last() && position().last_transaction != no_timestamp;
      if (progress().map.to_target(divergence) || may_have_aborted)
        position().orphans_end = position().target;
      // The failback rescues what only the target has, from here on.
      if (stored_.is_reverse && !position().failover_ranges.empty()) {
        TargetOffset& first = position().failover_ranges.back().target;
        first = std::min(first, progress().translate(divergence).offset);
      }
      progress().rewind(divergence, position().target);
      for (FailoverRange& failed_over : position().failover_ranges) {
        failed_over.source = std::min(failed_over.source, divergence);
        failed_over.source_end = std::min(failed_over.source_end, divergence);
      }
      placed_.jumped = true;
    }
  }

  // What was fetched but not copied is fetched again, perhaps from another leader. The earlier epochs outlast
  // a loss, since groups' offsets are validated by them.
  void keep_epochs(std::vector<EpochStart> epochs) {
    const LeaderEpoch now = offsets_.source_leader_epoch;
    std::erase_if(epochs, [&](const EpochStart& start) {
      return start.first >= position().source || (now.known() && start.epoch > now);
    });
    position().source_epochs = std::move(epochs);
  }

  void check_target_end() {
    const TargetOffset copied_to = position().target;
    if (!has_history_ || !forget_lost_copies(progress(), offsets_.kept_end())) return;
    // Gaps can hide where the loss began, so copies may be left whose originals have been cleaned away.
    if (position().selection == Selection::unstable && offsets_.target_end > position().target)
      progress().open_hole();
    warn(fmt::format("the target has lost its offsets {}-{}, so the source is copied again from {}",
                     position().target.value, copied_to.value - 1, position().source.value));
    placed_.jumped = true;
  }

  // Other writers' records may lie where the target has lost what followed the last copy. Foreign writes that
  // may still be there are not counted twice.
  void forget_lost_checks() {
    TargetOffset kept = offsets_.kept_end();
    if (offsets_.target_epoch_end.known())
      kept = std::min(kept, std::max(offsets_.target_epoch_end, position().foreign.last + 1));
    position().checked = std::min(position().checked, std::max(kept, position().target));
  }

  void apply_commands() {
    if (adopts(stored_)) adopt(*stored_.mm2_offset);
    if (!has_new_reset()) return;
    position().applied_reset = stored_.reset->order;
    if (stored_.reset->skips_from.known()) return skip(*stored_.reset);
    const bool is_rescue = stored_.reset->is_rescue;
    if (!is_rescue) note_passed(stored_.reset->to);
    jump_to(stored_.reset->to, {});
    placed_.notice = fmt::format("goes on from offset {}, after {}", position().source.value,
                                 is_rescue ? "the records that were rescued" : "`twinlog reset`");
  }

  void note_passed(SourceOffset next) {
    if (next > position().source) {
      if (!position().passed_first.known()) position().passed_first = position().source;
      position().passed_end = next;
    } else if (next <= position().passed_first) {
      position().passed_first = position().passed_end = {};
    } else {
      position().passed_end = std::min(position().passed_end, next);
    }
  }

  void skip(const Reset& command) {
    if (!has_history_ || position().source != command.skips_from) return;
    progress().skip(command.to - 1);
    placed_.jumped = true;
    warn(fmt::format("skipped the record at offset {}, after `twinlog skip`", command.to.value - 1));
  }

  void adopt(const Mm2Offset& mm2_offset) {
    const bool nothing_was_copied = offsets_.target_end == TargetOffset{0};
    const bool has_lost_copies = nothing_was_copied || offsets_.target_end < mm2_offset.copies_end;
    if (mm2_offset.ours && (has_lost_copies || !mm2_offset.next)) return;
    position().adopted_entry = mm2_offset.entry;
    if (!mm2_offset.next) {
      start_afresh();
      start_by_policy();
      placed_.unguided = false;
      placed_.notice = "its entry in mm2-offsets was cleared, so auto.offset.reset decides where it starts";
      return;
    }
    jump_to(*mm2_offset.next, stored_.syncs);
    placed_.notice =
        fmt::format("goes on from offset {}, its position in mm2-offsets", mm2_offset.next->value);
    if (nothing_was_copied && *mm2_offset.next > offsets_.source_start) {
      warn(fmt::format(
          "mm2-offsets says to go on from {}, but the target partition is empty; to copy the records "
          "before that too, run `twinlog reset --to-earliest`",
          mm2_offset.next->value));
    }
  }

  // Going forward leaves a hole, since something else may have copied what lies between.
  void jump_to(SourceOffset next, const std::vector<Run>& syncs) {
    Run known{SourceOffset{0}, offsets_.target_start, 0};
    if (has_history_) known = {position().source, position().target, 0};
    if (next > known.source && offsets_.target_end > known.target) {
      progress().map.append({known, true});
      for (const Run& sync : syncs) {
        const bool inside = sync.source >= known.source && sync.target >= known.target &&
                            sync.source < next && sync.target < offsets_.target_end;
        if (inside) progress().map.append({sync, true});
      }
    }
    progress().rewind(next, offsets_.target_end);
    position().copied_from = next;
    position().checked = offsets_.target_end;
    placed_.jumped = has_history_ = true;
    placed_.unguided = false;
  }

  // `latest` leaves behind only what the source held when the flow first started.
  void start_unguided() {
    if (start_at_ != StartAt::latest || !stored_.has_first_start) return start_by_policy();
    const std::optional<Stored::FirstSeen>& seen = stored_.first_seen;
    if (!seen || differ(seen->topic_id, offsets_.source_topic_id)) return;
    jump_to(seen->end.known() ? std::min(seen->end, offsets_.source_end) : offsets_.source_end, {});
  }

  void start_by_policy() {
    if (start_at_ == StartAt::none) {
      placed_.stall =
          "it has no stored position and auto.offset.reset is none; choose one with `twinlog reset`";
    } else if (start_at_ == StartAt::latest) {
      jump_to(offsets_.source_end, {});
    }
  }

  void check_source_range() {
    if (position().source > offsets_.source_end) {
      // The logs may have diverged anywhere before the end, so nothing earlier can be trusted either.
      warn(fmt::format(
          "the source now ends at {}, before the {} that was copied; it is copied again from its start",
          offsets_.source_end.value, position().source.value));
      start_after_orphans();
    } else if (position().source < offsets_.source_start && stored_.is_purged) {
      position().source = offsets_.source_start;
      position().source_epochs.clear();
      placed_.jumped = true;
    } else if (position().source < offsets_.source_start) {
      warn(fmt::format("offsets {}-{} are lost: the source deleted them before they were copied",
                       position().source.value, offsets_.source_start.value - 1));
      // A write from before its last start may have landed since, which the next sequence would have shown.
      if (position().producer.id.known() && offsets_.target_end > position().target)
        position().resolved = false;
      // Some may have been copied and not recorded. A group among them must not pass those copies.
      if (!position().resolved && offsets_.target_end > position().target) progress().open_hole();
      progress().note_lost({position().source, offsets_.source_start});
      placed_.jumped = true;
    }
  }

  const Stored& stored_;
  const PartitionOffsets& offsets_;
  StartAt start_at_;
  StartPosition placed_;
  bool has_history_ = true;  // Whether the progress still describes these two partitions.
};

}  // namespace

Stored stored_for(const Journal& journal, const Mm2Offsets& positions, const TopicPartition& source) {
  const auto& first_start = journal.stored().reports().first_start;
  Stored stored{.progress = journal.progress(source),
                .reset = journal.pending_reset(source),
                .mm2_offset = positions.find(source),
                .has_first_start = first_start.contains("")};
  const FirstStart* topic = find_in(first_start, source.topic);
  if (topic != nullptr && source.partition < std::ssize(topic->ends))
    stored.first_seen = {topic->topic_id, topic->ends[static_cast<std::size_t>(source.partition)]};
  return stored;
}

LinkPosition PartitionOffsets::identities() const {
  return {.source_cluster = source_cluster,
          .source_topic_id = source_topic_id,
          .target_topic = target_topic,
          .target_topic_id = target_topic_id,
          .target_cluster = target_cluster};
}

SourceOffset divergence_of(const LinkProgress& progress, const PartitionOffsets& offsets) {
  const SourceOffset by_contents =
      std::min(offsets.diverges_at.value_or(progress.position.source), progress.position.source);
  if (!offsets.source_epoch_end.known()) return by_contents;
  return std::min(by_contents, progress.divergence(offsets.source_epoch, offsets.source_epoch_end));
}

bool is_same_pair(const LinkPosition& position, const PartitionOffsets& offsets) {
  return position.source_cluster == offsets.source_cluster && position.target_topic == offsets.target_topic &&
         !differ(position.source_topic_id, offsets.source_topic_id) &&
         !differ(position.target_topic_id, offsets.target_topic_id);
}

bool forget_lost_copies(LinkProgress& progress, TargetOffset kept_end) {
  LinkPosition& position = progress.position;
  if (kept_end >= position.target) return false;
  progress.rewind(progress.map.to_source(kept_end).value_or(position.source), kept_end);
  for (FailoverRange& failed_over : position.failover_ranges) {
    failed_over.target = std::min(failed_over.target, kept_end);
    failed_over.target_end = std::min(failed_over.target_end, kept_end);
  }
  position.resolved = false;
  return true;
}

bool adopts(const Stored& stored) {
  if (stored.mm2_offset == nullptr) return false;
  if (stored.progress == nullptr) return true;
  return !stored.mm2_offset->ours && stored.mm2_offset->entry != stored.progress->position.adopted_entry;
}

StartPosition place(const Stored& stored, const PartitionOffsets& offsets, StartAt start_at) {
  return StartPlanner{stored, offsets, start_at}.run();
}

void add_sync(std::vector<Run>& syncs, SourceOffset upstream, TargetOffset downstream) {
  // A lower offset means a rewind or a new topic, so the syncs after it no longer hold.
  while (!syncs.empty() && (syncs.back().source >= upstream || syncs.back().target >= downstream))
    syncs.pop_back();
  if (syncs.size() >= most_syncs) {
    std::size_t index = 0;
    std::erase_if(syncs, [&index](const Run&) { return index++ % 2 == 1 && index <= most_syncs / 2; });
  }
  syncs.push_back({upstream, downstream, 1});
}

}  // namespace twinlog::mirror
