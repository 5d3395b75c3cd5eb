#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/client/transactions.h"
#include "mirror/pipeline/pipeline.h"

namespace twinlog::mirror {

// What a worker's senders and its committer share under exactly-once: which partitions the transaction
// holds, and their sequences. Does no I/O.
//
// All links write under one producer id, and two may share a target partition. So a partition's sequence is
// lent to one link at a time, for as long as that has batches in flight.
class Transaction {
 public:
  // Starts afresh under a new epoch. REQUIRES: nothing is lent.
  void begin(client::TransactionalProducer producer);
  // It is not known what the transaction holds, so it must not commit. The first reason stands.
  void mark_abortable(std::string reason);
  [[nodiscard]] bool is_abortable() const { return phase_ == Phase::abortable; }
  [[nodiscard]] const std::string& abort_reason() const { return abort_reason_; }
  [[nodiscard]] const client::TransactionalProducer& producer() const { return producer_; }

  // The stamp for a first batch. None while the link must wait; a partition that the transaction lacks is
  // then wanted.
  std::optional<records::ProducerStamp> borrow(const TopicPartition& target);
  void give_back(const TopicPartition& target, Sequence next);
  // Whether a borrower may send more.
  [[nodiscard]] bool takes_writes() const { return phase_ == Phase::open; }
  // Why the partition could not be added. Told once, so that the next try asks again.
  std::optional<protocol::ErrorCode> take_error(const TopicPartition& target);
  [[nodiscard]] bool has_errors() const { return !errors_.empty(); }

  [[nodiscard]] const std::set<TopicPartition>& wanted() const { return wanted_; }
  void added(const std::set<TopicPartition>& partitions);
  void refused(const TopicPartition& target, protocol::ErrorCode code);

  void close_to_writes();
  [[nodiscard]] bool is_drained() const { return lent_.empty(); }
  [[nodiscard]] bool holds(const TopicPartition& target) const { return held_.contains(target); }
  [[nodiscard]] bool is_empty() const { return held_.empty(); }
  // For the committer's own batch, once it is drained. Counts the records as written.
  records::ProducerStamp stamp(const TopicPartition& target, std::int32_t record_count);
  // Opens the next transaction.
  void committed();

 private:
  enum class Phase : std::uint8_t { abortable, open, closing };

  [[nodiscard]] records::ProducerStamp next_stamp(const TopicPartition& target) const;

  Phase phase_ = Phase::abortable;
  std::string abort_reason_ = "no transaction has begun";
  client::TransactionalProducer producer_;
  std::map<TopicPartition, Sequence> sequences_;
  std::set<TopicPartition> lent_;
  std::set<TopicPartition> wanted_;
  std::set<TopicPartition> held_;
  std::map<TopicPartition, protocol::ErrorCode> errors_;
};

}  // namespace twinlog::mirror
