#include "mirror/pipeline/transaction.h"
#include "common/base/require.h"

namespace twinlog::mirror {

void Transaction::begin(client::TransactionalProducer producer) {
  require(is_drained());
  *this = {};
  producer_ = std::move(producer);
  phase_ = Phase::open;
}

void Transaction::mark_abortable(std::string reason) {
  if (std::exchange(phase_, Phase::abortable) != Phase::abortable) abort_reason_ = std::move(reason);
}

records::ProducerStamp Transaction::next_stamp(const TopicPartition& target) const {
  const auto found = sequences_.find(target);
  return {producer_.id, producer_.epoch, found == sequences_.end() ? Sequence{0} : found->second};
}

std::optional<records::ProducerStamp> Transaction::borrow(const TopicPartition& target) {
  if (!takes_writes()) return std::nullopt;
  if (!holds(target)) {
    wanted_.insert(target);
    return std::nullopt;
  }
  if (!lent_.insert(target).second) return std::nullopt;
  return next_stamp(target);
}

void Transaction::give_back(const TopicPartition& target, Sequence next) {
  lent_.erase(target);
  sequences_[target] = next;
}

std::optional<protocol::ErrorCode> Transaction::take_error(const TopicPartition& target) {
  const auto refusal = errors_.extract(target);
  return refusal ? std::optional{refusal.mapped()} : std::nullopt;
}

void Transaction::added(const std::set<TopicPartition>& partitions) {
  for (const TopicPartition& target : partitions) {
    wanted_.erase(target);
    held_.insert(target);
  }
}

void Transaction::refused(const TopicPartition& target, protocol::ErrorCode code) {
  wanted_.erase(target);
  errors_[target] = code;
}

void Transaction::close_to_writes() {
  if (takes_writes()) phase_ = Phase::closing;
  // Each would get a marker, even if its link has stopped by then. Links that still wait ask again.
  wanted_.clear();
}

records::ProducerStamp Transaction::stamp(const TopicPartition& target, std::int32_t record_count) {
  const records::ProducerStamp stamp = next_stamp(target);
  sequences_[target] = advance(stamp.sequence, record_count);
  return stamp;
}

void Transaction::committed() {
  held_.clear();
  errors_.clear();
  if (!is_abortable()) phase_ = Phase::open;
}

}  // namespace twinlog::mirror
