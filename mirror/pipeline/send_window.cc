#include "mirror/pipeline/send_window.h"

#include "common/base/error.h"
#include "common/base/require.h"
#include "mirror/pipeline/broker_errors.h"

namespace twinlog::mirror {

using protocol::ErrorCode;

void SendWindow::continue_in_transaction(records::ProducerStamp producer) {
  require(!has_in_flight());
  acknowledged_ = next_ = producer;
  transactional_ = true;
}

void SendWindow::push(PendingBatch pending, Instant now) {
  const bool is_steady = last_accepted_ && now - *last_accepted_ < steady_for;
  if (is_tiny(pending.batch.header()) && (is_steady || is_target_late(now))) {
    ++waiting_;
  } else {
    join_waiting();
  }
  bytes_ += pending.batch.header().size;
  batches_.push_back(std::move(pending));
}

void SendWindow::end_after_queued(LinkStop stop) {
  if (!stop_) stop_ = std::move(stop);
}

void SendWindow::end_now(LinkStop stop) {
  if (!std::exchange(sends_no_more_, true)) stop_ = std::move(stop);
}

std::optional<LinkStop> SendWindow::ended() const {
  if (in_flight_ == 0 && (sends_no_more_ || batches_.empty())) return stop_;
  return std::nullopt;
}

bool SendWindow::must_go_alone(const PendingBatch& pending, Instant now) const {
  const bool broker_holds_sequence =
      next_.id.known() && last_accepted_ && now - *last_accepted_ < trusted_silence;
  const bool may_be_too_large = smallest_too_large_ && pending.batch.header().size > largest_accepted_;
  return !broker_holds_sequence || pending.suspect || may_be_too_large;
}

bool SendWindow::is_target_late(Instant now) const {
  return in_flight_ > 0 && now - batches_.front().sent > late_after_;
}

bool SendWindow::can_send(Instant now) const {
  if (sends_no_more_ || fault_ || sent_ == batches_.size()) return false;
  if (is_next_waiting() && is_target_late(now)) return false;
  return in_flight_ == 0 || (!one_goes_alone_ && !must_go_alone(batches_[sent_], now));
}

std::size_t SendWindow::next_size() const {
  require(sent_ < batches_.size());
  const std::size_t own = batches_[sent_].batch.header().size;
  return is_next_waiting() ? std::max(own, std::min({bytes_, write_bytes_, most_joined_bytes})) : own;
}

void SendWindow::join_waiting() {
  const auto count = static_cast<std::ptrdiff_t>(std::exchange(waiting_, 0));
  if (count < 2) return;
  const auto first = batches_.end() - count;
  std::vector<PendingBatch> run{std::move_iterator{first}, std::move_iterator{batches_.end()}};
  batches_.erase(first, batches_.end());
  for (const PendingBatch& pending : run) bytes_ -= pending.batch.header().size;
  for (PendingBatch& pending : join_tiny(std::move(run), keeps_offsets_, write_bytes_)) {
    bytes_ += pending.batch.header().size;
    batches_.push_back(std::move(pending));
  }
}

const records::Batch* SendWindow::send(Instant now, std::optional<std::size_t> largest) {
  if (!can_send(now)) return nullptr;
  if (is_next_waiting()) join_waiting();
  if (smallest_too_large_)
    largest = std::min(largest.value_or(*smallest_too_large_), *smallest_too_large_ - 1);
  while (largest && batches_[sent_].batch.header().size > *largest) {
    if (!try_split(sent_, false)) break;
  }
  PendingBatch& pending = batches_[sent_++];
  pending.sent = now;
  ++in_flight_;
  one_goes_alone_ = must_go_alone(pending, now);

  records::BatchHeader header = pending.batch.header();
  header.base_offset = keeps_offsets_ ? on_wire(pending.spans.front().first) : Offset{0};
  header.leader_epoch = keeps_offsets_ ? records::keeps_its_offset : records::written_by_mirror;
  header.producer = next_;
  // The base timestamp stays, so record times are right without the source's deadline for tombstones.
  header.delete_horizon = header.log_append_time = false;
  header.transactional = transactional_;
  pending.batch.rewrite_header(header);
  if (next_.id.known()) next_.sequence = advance(next_.sequence, header.record_count);
  return &pending.batch;
}

std::vector<Run> SendWindow::accepted(TargetOffset base, Instant now) {
  if (fault_) {
    // The broker had forgotten us, and so took this one out of turn.
    fault_->stop.resolved = false;
    answered_after_fault();
    return {};
  }
  const PendingBatch pending = std::move(batches_.front());
  batches_.pop_front();
  --sent_;
  --in_flight_;
  bytes_ -= pending.batch.header().size;
  if (acknowledged_.id.known()) acknowledged_.sequence = advance(acknowledged_.sequence, pending.count());
  last_accepted_ = now;
  largest_accepted_ = std::max(largest_accepted_, pending.batch.header().size);
  return pending.runs(base);
}

void SendWindow::refused(ErrorCode code, const std::optional<std::string>& message, bool with_others) {
  LinkStop stop = stop_for_write(code, message, oldest_offset());
  // Behind a refused batch, a wrong sequence is only the echo.
  if (fault_) stop.resolved = wrote_nothing(code);
  note_failure({code, std::move(stop), with_others});
}

void SendWindow::fail_without_response(LinkStop stop) {
  stop.resolved = false;
  note_failure({ErrorCode::network_exception, std::move(stop)});
}

void SendWindow::note_failure(Fault fault) {
  if (fault_) {
    fault_->stop.resolved = fault_->stop.resolved && fault.stop.resolved;
  } else {
    fault_ = std::move(fault);
  }
  answered_after_fault();
}

void SendWindow::answered_after_fault() {
  if (--in_flight_ > 0 || !fault_) return;
  Fault fault = std::move(*fault_);
  fault_.reset();
  sent_ = 0;
  next_ = acknowledged_;

  if (blames_records(fault.code) && fault.is_shared) {
    batches_.front().suspect = true;
    if (fault.stop.resolved) return;
    fault.stop.cause = StopCause::transient;
  } else if (blames_records(fault.code) && batches_.front().count() > 1) {
    if (blames_size(fault.code)) smallest_too_large_ = batches_.front().batch.header().size;
    if (fault.stop.resolved && try_split(0, !blames_size(fault.code))) return;
    // No single record is at fault yet, so none may be skipped.
    fault.stop.cause = fault.stop.resolved ? StopCause::blocked : StopCause::transient;
  }
  sends_no_more_ = true;
  stop_ = std::move(fault.stop);
}

// The link's next start is inside a batch, which is then encoded afresh, as much at a time as memory allows.
void SendWindow::drop_after(std::size_t index, SourceOffset first) {
  for (; batches_.size() > index + 1; batches_.pop_back()) bytes_ -= batches_.back().batch.header().size;
  waiting_ = 0;
  dropped_from_ = first;
  if (!sends_no_more_)
    stop_ = {StopCause::transient, "a batch that the target refused is sent in parts", first};
}

bool SendWindow::try_split(std::size_t index, bool suspect) {
  PendingBatch& whole = batches_[index];
  if (whole.count() < 2) return false;
  try {
    auto [parts, rest] = split(whole);
    bytes_ -= whole.batch.header().size;
    for (PendingBatch& part : parts) {
      part.suspect = suspect;
      bytes_ += part.batch.header().size;
    }
    if (rest.known()) drop_after(index, rest);
    const auto place = batches_.erase(batches_.begin() + static_cast<std::ptrdiff_t>(index));
    batches_.insert(place, std::move_iterator{parts.begin()}, std::move_iterator{parts.end()});
    return true;
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed)) throw;
    return false;
  }
}

}  // namespace twinlog::mirror
