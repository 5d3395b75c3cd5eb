#include "mirror/link/tail_matcher.h"

namespace twinlog::mirror {

bool is_copy_of(const records::Record& copy, const records::Record& original, bool stamped) {
  return (stamped || original.timestamp == no_timestamp || copy.timestamp == original.timestamp) &&
         copy.key == original.key && copy.value == original.value && copy.headers == original.headers;
}

void TailMatcher::add_target(const records::Batch& batch) {
  const records::BatchHeader& header = batch.header();
  if (header.end_offset() <= on_wire(progress_->position.target)) return;
  if (writer_.id.known()) {
    if (header.producer.id != writer_.id || header.producer.epoch < writer_.epoch) return;
    if (seen_ == 0) to_pass_ = deleted_copies_before(header);
    highest_epoch_ = std::max(highest_epoch_, header.producer.epoch);
    unbroken_ = unbroken_ && header.producer.epoch == writer_.epoch && header.producer.sequence == next_ &&
                header.record_count - 1 == header.last_offset_delta;
    if (header.producer.epoch == writer_.epoch) next_ = header.end_sequence();
  }
  seen_ += header.record_count;
  target_.push_back(batch);
}

// Retention can take the copies of an old backlog at once. They are proven by a sequence that has advanced
// by as much as the offset.
std::int64_t TailMatcher::deleted_copies_before(const records::BatchHeader& first) const {
  const LinkPosition& position = progress_->position;
  const std::int64_t offsets = first.base_offset - on_wire(position.target);
  const bool is_proven = offsets > 0 && first.base_offset <= on_wire(target_start_) &&
                         position.selection != Selection::unstable && !position.has_other_writers() &&
                         first.producer.epoch == writer_.epoch &&
                         first.producer.sequence == advance(next_, offsets);
  return is_proven ? offsets : 0;
}

// Whether the batch's sequences go on from the progress's.
bool TailMatcher::has_sequences(const records::BatchHeader& header) const {
  return target_start_.known() && writer_.id.known() && header.producer.epoch == writer_.epoch;
}

// Since the last match. Nothing unless sequences tell, and the target has had room for that many.
std::optional<std::int64_t> TailMatcher::sent_before_copy() const {
  const records::BatchHeader& header = target_.front().header();
  const std::int64_t count = records_between(after_match_, header.sequence_at(copy_->offset));
  if (!has_sequences(header) || count > copy_->offset - on_wire(progress_->position.target))
    return std::nullopt;
  return count;
}

// Each sequence takes a source offset at least, so the first offsets were sent before a later sequence.
bool TailMatcher::went_before_copy(SourceOffset original) const {
  return cleaned_ > 0 && sent_before_copy() > original - progress_->position.source;
}

void TailMatcher::count_source_records(SourceOffset end) {
  for (; !source_headers_.empty() && source_headers_.front().end_offset() <= on_wire(end);
       source_headers_.pop_front()) {
    const records::BatchHeader& header = source_headers_.front();
    if (header.base_offset >= on_wire(progress_->position.source)) still_there_ += header.record_count;
  }
}

// Whether this copy, or one that has mismatched before it, must have been made of the source record. That
// holds if every sequence since the last match is accounted for, and the cleaner cannot have removed so many
// originals.
bool TailMatcher::stands_for(SourceOffset original) {
  count_source_records(original);
  const std::int64_t removed = original - progress_->position.source - std::max(still_there_, passed_);
  return sent_before_copy() == passed_ + mismatched_ && mismatched_ >= removed &&
         (passed_ == 0 || mismatched_ == 0);
}

TailReport TailMatcher::report() const {
  return {sequence_holds(), highest_epoch(), unmatched(),
          target_start_.known() ? records_between(after_match_, next_) : 0, is_contradicted_};
}

void TailMatcher::add_match(const Run& run) {
  if (std::exchange(passed_, 0) > 0) progress_->open_hole();
  count_source_records(run.source_end());
  mismatched_ = still_there_ = 0;
  progress_->add(run);
  matched_ += run.count;
  const records::BatchHeader& header = target_.front().header();
  after_match_ = has_sequences(header) ? header.sequence_at(on_wire(run.target_end())) : next_;
}

void TailMatcher::add_source(PendingBatch pending) { source_.push_back(std::move(pending)); }

void TailMatcher::match() {
  while (!target_.empty() && !source_.empty()) {
    if (to_pass_ > 0) {
      --to_pass_;
      open_source();
      step_source();
    } else if (!match_unopened()) {
      match_one_record();
    }
  }
}

bool TailMatcher::match_unopened() {
  if (target_reader_ || source_reader_) return false;
  const records::Batch& copy = target_.front();
  const records::Batch& original = source_.front().batch;
  const bool same = copy.header().base_offset >= on_wire(progress_->position.target) &&
                    copy.header().record_count == original.header().record_count &&
                    copy.header().last_offset_delta == original.header().last_offset_delta &&
                    copy.header().base_timestamp == original.header().base_timestamp &&
                    copy.payload() == original.payload();
  if (!same) return false;
  for (const Run& run : source_.front().runs(TargetOffset{copy.header().base_offset.value})) add_match(run);
  target_.pop_front();
  source_.pop_front();
  return true;
}

// The source may have compacted the record away since it was copied. A group that is in that gap must not
// pass the copy, so the gap becomes a hole.
void TailMatcher::blame_compaction(SourceOffset next_original) {
  const LinkPosition& position = progress_->position;
  if (gap_start_ != position.source) in_gap_ = 0;
  gap_start_ = position.source;
  if (position.selection != Selection::unstable || in_gap_ + passed_ >= next_original - position.source)
    return;
  if (in_gap_++ == 0) progress_->open_hole();
  ++compacted_;
}

void TailMatcher::match_one_record() {
  if (!target_reader_) target_reader_.emplace(target_.front(), records::Unpacking::in_pieces);
  if (copy_ == nullptr) copy_ = target_reader_->next();
  if (copy_ == nullptr) {
    target_reader_.reset();
    target_.pop_front();
    return;
  }
  open_source();
  const TargetOffset place{copy_->offset.value};
  const bool stamped = target_.front().header().log_append_time;
  const SourceOffset origin = source_.front().spans[source_span_].first + source_step_;
  if (place < progress_->position.target) {
    copy_ = nullptr;
  } else if (is_copy_of(*copy_, *source_record_, stamped)) {
    copy_ = nullptr;
    add_match({origin, place, 1});
    step_source();
  } else if (went_before_copy(origin)) {
    --cleaned_;
    ++passed_;
    step_source();
  } else {
    is_contradicted_ |= stands_for(origin);
    ++mismatched_;
    copy_ = nullptr;
    blame_compaction(origin);
  }
}

void TailMatcher::open_source() {
  if (source_reader_) return;
  source_record_ = source_reader_.emplace(source_.front().batch, records::Unpacking::in_pieces).next();
  source_span_ = 0;
  source_step_ = 0;
}

void TailMatcher::step_source() {
  if (++source_step_ == source_.front().spans[source_span_].count) {
    ++source_span_;
    source_step_ = 0;
  }
  source_record_ = source_reader_->next();
  if (source_record_ == nullptr) {
    source_reader_.reset();
    source_.pop_front();
  }
}

}  // namespace twinlog::mirror
