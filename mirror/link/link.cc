#include "mirror/link/link.h"

#include "common/base/require.h"

namespace twinlog::mirror {
namespace {

constexpr Duration longest_wait{1000};
constexpr Duration longest_stalled_wait{4000};
// Writes that land late can cause OUT_OF_ORDER_SEQUENCE_NUMBER for this long. Then the link bumps its epoch.
constexpr Duration out_of_order_timeout{5000};

}  // namespace

bool Link::set_topic(std::shared_ptr<const MirroredTopic> topic) {
  const auto before = std::exchange(topic_, std::move(topic));
  if (!before || !topic_) return before != topic_;
  MirroredTopic grown = *before;
  grown.partitions = topic_->partitions;
  return grown != *topic_;
}

bool Link::set_generation(Generation generation, bool keeps_progress) {
  if (std::exchange(generation_, generation) == generation) return false;
  if (!keeps_progress) target_lost_from_.reset();
  retry_ = out_of_order_ = {};
  stuck_at_.reset();
  awaited_end_.reset();
  return true;
}

void Link::restart() {
  due_ = {};
  rejected_.reset();
  last_fault_.clear();
  interrupt();
}

std::optional<Instant> Link::due() const {
  if (phase_ != Phase::waiting || !topic_ || !has_slot() || is_on_hold_) return std::nullopt;
  return due_;
}

LinkStart Link::begin_start() {
  require(due().has_value());
  phase_ = Phase::starting;
  outdated_ = false;
  return {.id = id_,
          .topic = *topic_,
          .partition = source_.partition,
          .needs_new_epoch = needs_new_epoch_,
          .stuck_at = stuck_at_,
          .awaited_end = awaited_end_,
          .target_lost_from = target_lost_from_,
          .rejected = rejected_,
          .outdated = &outdated_};
}

bool Link::end_start(const LinkStart& start) {
  require(phase_ == Phase::starting);
  phase_ = Phase::waiting;
  if (!outdated_) awaited_end_ = start.awaited_end;
  return !outdated_;
}

void Link::enter_pipeline(LinkStart& start, Instant now) {
  require(due() && start.assignment);
  phase_ = Phase::copying;
  started_ = now;
  copies_in_ = generation_;
  needs_new_epoch_ = false;
  awaited_end_.reset();
  stuck_at_.reset();
  target_lost_from_.reset();
  rejected_ = std::move(start.rejected);
  retries_rejected_ = !start.assignment->until;
}

bool Link::note_copied(const Run& run) {
  last_fault_.clear();
  if (rejected_ && run.source_end() > rejected_->stop().offset) rejected_.reset();
  if (!retry_.is_failing() || rejected_) return false;
  retry_.succeeded();
  out_of_order_.succeeded();
  stall_.reset();
  return true;
}

Link::Reaction Link::react(const LinkStop& stop, const StopFacts& facts, Instant now) {
  if (rejected_ && retries_rejected_ && stop.cause != StopCause::refused) rejected_->give_try_back();
  // An idle link has no copied record to show that its last fault is over.
  if (now - started_ > Retry::timeout * 2) retry_.succeeded();

  if (stop.cause == StopCause::requested) return Reaction::start_again;
  if (stop.cause == StopCause::no_idempotence && facts.producer.id.known()) return Reaction::drop_idempotence;
  if (stop.cause == StopCause::refused && facts.skips_refused_records && !target_lost_from_) {
    needs_new_epoch_ = true;
    return Reaction::skip_record;
  }
  if (stop.cause == StopCause::refused && facts.is_transactional &&
      (!rejected_ || rejected_->stop().offset != stop.offset)) {
    // One more try, for which the target's settings are known.
    rejected_.emplace(stop);
    return Reaction::start_again;
  }
  if (stop.cause == StopCause::out_of_order) {
    if (std::exchange(refused_stamp_, facts.producer) != facts.producer) out_of_order_ = {};
    out_of_order_.failed(now, longest_wait);
    if (out_of_order_.has_lasted(out_of_order_timeout, now)) stuck_at_ = facts.producer;
  }
  return Reaction::wait;
}

bool Link::wait_after(const LinkStop& stop, Instant now) {
  const bool is_transient = stop.cause == StopCause::transient || stop.cause == StopCause::out_of_order;
  last_fault_ = stop.reason;
  if (stop.site_is_down) retry_.excuse(now);
  due_ = now + retry_.failed(now, is_transient ? longest_wait : longest_stalled_wait);
  if (stop.site_is_down || (is_transient && !retry_.has_lasted(Retry::timeout, now))) return false;
  stall_ = {stop.reason, stop.offset, stop.cause == StopCause::refused};
  return true;
}

bool Link::check_health(Instant now) {
  constexpr Duration sign_of_health{2000};
  const bool is_healthy = is_copying() && now - started_ > sign_of_health;
  if (is_healthy) stall_.reset();
  return is_healthy;
}

LinkState Link::state() const {
  if (is_on_hold_) return LinkState::paused;
  if (stall()) return LinkState::stalled;
  return is_copying() ? LinkState::copying : LinkState::starting;
}

}  // namespace twinlog::mirror
