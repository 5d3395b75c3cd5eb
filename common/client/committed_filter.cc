#include "common/client/committed_filter.h"

#include <algorithm>

#include "common/records/marker.h"

namespace twinlog::client {

CommittedFilter::CommittedFilter(const protocol::FetchResponse::Partition& fetched) {
  if (!fetched.aborted_transactions) return;
  upcoming_ = *fetched.aborted_transactions;
  std::ranges::sort(upcoming_, std::greater{}, &protocol::FetchResponse::AbortedTransaction::first_offset);
}

bool CommittedFilter::delivers(const records::Batch& batch) {
  const records::BatchHeader& header = batch.header();
  for (; !upcoming_.empty() && upcoming_.back().first_offset < header.end_offset(); upcoming_.pop_back()) {
    aborting_.insert(upcoming_.back().producer_id);
  }
  const bool aborting = header.transactional && aborting_.contains(header.producer.id);
  // The cleaner may leave a marker's batch without its record.
  const auto marker = aborting ? records::read_marker(batch) : std::nullopt;
  if (marker && !marker->commit) aborting_.erase(header.producer.id);
  return !header.control && !aborting && header.record_count > 0;
}

}  // namespace twinlog::client
