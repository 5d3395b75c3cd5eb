#include "mirror/link/start_position.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

constexpr std::size_t most_syncs = 4096;

// Brokers before Kafka 2.8 have no ids, and an upgrade gives them some.
bool differ(const Uuid& stored, const Uuid& now) { return stored.known() && now.known() && stored != now; }

class Placer {
 public:
  Placer(const Stored& stored, const Survey& survey, StartAt start_at)
      : stored_(stored), survey_(survey), start_at_(start_at) {}

  Placement run() && {
    if (stored_.ledger != nullptr) {
      ledger() = *stored_.ledger;
      check_identities();
    } else {
      start_afresh();
      placed_.unguided = true;
    }
    if (!placed_.stall.empty()) return std::move(placed_);

    check_source_epoch();
    check_target_end();
    obey_orders();
    if (placed_.unguided && stored_.ledger == nullptr) start_unguided();
    check_source_range();

    progress().source_cluster = survey_.source_cluster;
    progress().source_topic_id = survey_.source_topic_id;
    progress().target_topic = survey_.target_topic;
    progress().target_topic_id = survey_.target_topic_id;
    progress().target_cluster = survey_.target_cluster;
    if (!progress().checked.known()) progress().checked = progress().target;
    if (placed_.unguided && survey_.target_end > survey_.target_start)
      progress().others_end = survey_.target_end;
    return std::move(placed_);
  }

 private:
  Ledger& ledger() { return placed_.ledger; }
  Progress& progress() { return placed_.ledger.progress; }
  void warn(std::string text) { placed_.warnings.push_back(std::move(text)); }

  [[nodiscard]] bool has_new_reset() const {
    const Reset* reset = stored_.reset;
    return reset != nullptr && reset->source_cluster == survey_.source_cluster &&
           !differ(reset->source_topic_id, survey_.source_topic_id);
  }

  void start_afresh() {
    ledger().map.cut(SourceOffset{0});
    progress().source_epochs.clear();
    progress().turns.clear();
    progress().skipped.clear();
    progress().source = survey_.source_start;
    progress().target = progress().checked = survey_.target_end;
    progress().tombstones_doubted = {};
    placed_.jumped = true;
    has_history_ = false;
  }

  // The target keeps the copies of records that the source does not have any more.
  void start_after_orphans() {
    if (ledger().map.last()) progress().orphans_end = progress().target;
    start_afresh();
  }

  void start_on_another_target() {
    progress().producers.clear();
    progress().upstream.clear();
    progress().others_end = progress().orphans_end = {};
    progress().foreign = {};
    start_afresh();
  }

  void check_identities() {
    if (progress().source_cluster != survey_.source_cluster) {
      if (!has_new_reset()) {
        placed_.stall = fmt::format(
            "the source's cluster id is {}, and was {} when this link last ran; check bootstrap.servers, or "
            "accept "
            "the new cluster with `twinlog reset`",
            survey_.source_cluster, progress().source_cluster);
      }
      start_after_orphans();
      if (is_another_target()) start_on_another_target();
    } else if (progress().target_topic != survey_.target_topic) {
      warn(fmt::format("it was copied to {} before, and starts again for the new name",
                       progress().target_topic));
      start_on_another_target();
      placed_.unguided = true;
    } else if (is_another_target()) {
      warn("the target topic was recreated, so the source is copied again from its start");
      start_on_another_target();
    } else if (differ(progress().source_topic_id, survey_.source_topic_id)) {
      warn("the source topic was recreated, so it is copied from its start, after the old topic's records");
      start_after_orphans();
    }
  }

  [[nodiscard]] bool is_another_target() {
    return progress().target_topic != survey_.target_topic ||
           differ(progress().target_topic_id, survey_.target_topic_id);
  }

  void check_source_epoch() {
    const SourceOffset parting = has_history_ ? parting_of(ledger(), survey_) : progress().source;
    if (parting < progress().source) {
      warn(
          fmt::format("the source has lost its offsets {}-{} after they were copied; the target keeps those "
                      "records, and what the source holds there now is copied after them",
                      parting.value, progress().source.value - 1));
      if (ledger().map.to_target(parting)) progress().orphans_end = progress().target;
      ledger().rewind(parting, progress().target);
      placed_.jumped = true;
    }
    // What was fetched but not copied is fetched again, perhaps from another leader.
    const LeaderEpoch now = survey_.source_leader_epoch;
    std::erase_if(progress().source_epochs, [&](const EpochStart& start) {
      return start.first >= progress().source || (now.known() && start.epoch > now);
    });
  }

  void check_target_end() {
    const TargetOffset end =
        std::min(survey_.target_end, survey_.target_lost_from.value_or(survey_.target_end));
    if (!has_history_ || end >= progress().target) return;
    const SourceOffset again = ledger().map.to_source(end).value_or(progress().source);
    warn(fmt::format("the target has lost its offsets {}-{}, so the source is copied again from {}",
                     end.value, progress().target.value - 1, again.value));
    ledger().rewind(again, end);
    progress().settled = false;
    placed_.jumped = true;
  }

  void obey_orders() {
    if (adopts(stored_)) adopt(*stored_.position);
    if (!has_new_reset()) return;
    progress().applied_reset = stored_.reset->order;
    if (stored_.reset->skips_from.known()) return skip(*stored_.reset);
    jump_to(stored_.reset->to, {});
    placed_.notice =
        fmt::format("goes on from offset {}, as `twinlog reset` ordered", progress().source.value);
  }

  void skip(const Reset& order) {
    if (!has_history_ || progress().source != order.skips_from) return;
    ledger().skip(order.to - 1);
    placed_.jumped = true;
    warn(fmt::format("skipped the record at offset {}, as `twinlog skip` ordered", order.to.value - 1));
  }

  void adopt(const Mm2Position& position) {
    const bool nothing_was_copied = survey_.target_end == TargetOffset{0};
    if (position.ours && (nothing_was_copied || !position.next)) return;
    progress().adopted_entry = position.entry;
    if (!position.next) {
      start_afresh();
      start_by_policy();
      placed_.unguided = false;
      placed_.notice = "its entry in mm2-offsets was cleared, so auto.offset.reset decides where it starts";
      return;
    }
    jump_to(*position.next, stored_.syncs);
    placed_.notice = fmt::format("goes on from offset {}, its position in mm2-offsets", position.next->value);
    if (nothing_was_copied && *position.next > survey_.source_start) {
      warn(fmt::format(
          "mm2-offsets says to go on from {}, but the target partition is empty; to copy the records "
          "before that too, run `twinlog reset --to-earliest`",
          position.next->value));
    }
  }

  // Going forward leaves a hole, since something else may have copied what lies between.
  void jump_to(SourceOffset next, const std::vector<Run>& syncs) {
    Run known{SourceOffset{0}, survey_.target_start, 0};
    if (has_history_) known = {progress().source, progress().target, 0};
    if (next > known.source && survey_.target_end > known.target) {
      ledger().map.append({known, true});
      for (const Run& sync : syncs) {
        const bool inside = sync.source >= known.source && sync.target >= known.target &&
                            sync.source < next && sync.target < survey_.target_end;
        if (inside) ledger().map.append({sync, true});
      }
    }
    ledger().rewind(next, survey_.target_end);
    progress().checked = survey_.target_end;
    placed_.jumped = has_history_ = true;
    placed_.unguided = false;
  }

  // `latest` leaves behind only what the source held when the flow first started.
  void start_unguided() {
    if (start_at_ != StartAt::latest || !stored_.has_first_start) return start_by_policy();
    const std::optional<Stored::FirstSeen>& seen = stored_.first_seen;
    if (!seen || differ(seen->topic_id, survey_.source_topic_id)) return;
    jump_to(seen->end.known() ? std::min(seen->end, survey_.source_end) : survey_.source_end, {});
  }

  void start_by_policy() {
    if (start_at_ == StartAt::none) {
      placed_.stall =
          "it has no stored position and auto.offset.reset is none; choose one with `twinlog reset`";
    } else if (start_at_ == StartAt::latest) {
      jump_to(survey_.source_end, {});
    }
  }

  void check_source_range() {
    if (progress().source > survey_.source_end) {
      // The logs may have parted anywhere before the end, so nothing earlier can be trusted either.
      warn(fmt::format(
          "the source now ends at {}, before the {} that was copied; it is copied again from its start",
          survey_.source_end.value, progress().source.value));
      start_after_orphans();
    } else if (progress().source < survey_.source_start && stored_.is_purged) {
      progress().source = survey_.source_start;
      progress().source_epochs.clear();
      placed_.jumped = true;
    } else if (progress().source < survey_.source_start) {
      warn(fmt::format("offsets {}-{} are lost: the source deleted them before they were copied",
                       progress().source.value, survey_.source_start.value - 1));
      ledger().note_lost({progress().source, survey_.source_start});
      placed_.jumped = true;
    }
  }

  const Stored& stored_;
  const Survey& survey_;
  StartAt start_at_;
  Placement placed_;
  bool has_history_ = true;  // Whether the ledger still describes these two partitions.
};

}  // namespace

Stored stored_for(const Journal& journal, const Mm2Positions& positions, const TopicPartition& source) {
  const auto& first_start = journal.stored().reports().first_start;
  Stored stored{.ledger = journal.ledger(source),
                .reset = journal.pending_reset(source),
                .position = positions.find(source),
                .has_first_start = first_start.contains("")};
  const FirstStart* topic = find_in(first_start, source.topic);
  if (topic != nullptr && source.partition < std::ssize(topic->ends))
    stored.first_seen = {topic->topic_id, topic->ends[static_cast<std::size_t>(source.partition)]};
  return stored;
}

Progress Survey::identities() const {
  return {.source_cluster = source_cluster,
          .source_topic_id = source_topic_id,
          .target_topic = target_topic,
          .target_topic_id = target_topic_id,
          .target_cluster = target_cluster};
}

SourceOffset parting_of(const Ledger& ledger, const Survey& survey) {
  const SourceOffset by_contents =
      std::min(survey.diverges_at.value_or(ledger.progress.source), ledger.progress.source);
  if (!survey.source_epoch_end.known()) return by_contents;
  return std::min(by_contents, ledger.parting(survey.source_epoch, survey.source_epoch_end));
}

bool is_same_pair(const Progress& progress, const Survey& survey) {
  return progress.source_cluster == survey.source_cluster && progress.target_topic == survey.target_topic &&
         !differ(progress.source_topic_id, survey.source_topic_id) &&
         !differ(progress.target_topic_id, survey.target_topic_id);
}

bool adopts(const Stored& stored) {
  if (stored.position == nullptr) return false;
  if (stored.ledger == nullptr) return true;
  return !stored.position->ours && stored.position->entry != stored.ledger->progress.adopted_entry;
}

Placement place(const Stored& stored, const Survey& survey, StartAt start_at) {
  return Placer{stored, survey, start_at}.run();
}

void add_sync(std::vector<Run>& syncs, SourceOffset upstream, TargetOffset downstream) {
  // A lower offset means a rewind or a new topic, which voids the syncs that it passes.
  while (!syncs.empty() && (syncs.back().source >= upstream || syncs.back().target >= downstream))
    syncs.pop_back();
  if (syncs.size() >= most_syncs) {
    std::size_t index = 0;
    std::erase_if(syncs, [&index](const Run&) { return index++ % 2 == 1 && index <= most_syncs / 2; });
  }
  syncs.push_back({upstream, downstream, 1});
}

}  // namespace twinlog::mirror
