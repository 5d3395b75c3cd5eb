#include "common/client/committed_filter.h"

#include <algorithm>

#include "common/records/record_reader.h"

namespace twinlog::client {
namespace {

// A marker's key is a version and a type. The cleaner may leave the batch without its record.
bool is_abort_marker(const records::Batch& batch) {
  constexpr std::int16_t abort = 0;
  records::RecordReader reader{batch};
  const records::Record* marker = reader.next();
  if (marker == nullptr) return false;
  BinaryReader key{marker->key.value_or("")};
  key.big_endian<std::int16_t>();
  return key.big_endian<std::int16_t>() == abort;
}

}  // namespace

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
  if (header.control && aborting && is_abort_marker(batch)) aborting_.erase(header.producer.id);
  return !header.control && !aborting && header.record_count > 0;
}

}  // namespace twinlog::client
