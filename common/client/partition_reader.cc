#include "common/client/partition_reader.h"

#include <algorithm>

#include "common/base/retry.h"
#include "common/client/committed_filter.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"

namespace twinlog::client {

using protocol::ErrorCode;

// A new leader's high watermark may be behind for a moment.
bool PartitionReader::ends_early(const protocol::FetchResponse::Partition& fetched) const {
  return end_ != no_end && position_ < end_ &&
         !records::begins_with_whole_entry(fetched.records.bytes.view()) &&
         readable_end(fetched, options_.isolation) >= fetched.high_watermark;
}

Task<protocol::FetchResponse::Partition> PartitionReader::fetch() {
  constexpr Duration longest_pause{200};
  const Instant deadline = steady_now() + cluster_->settings().request_timeout;
  const FetchOptions size{.bytes = options_.bytes};
  for (Retry retry;;) {
    bool is_out_of_range = false;
    try {
      auto fetched = co_await fetch_once(*cluster_, partition_, position_, options_.isolation, size);
      if (options_.fails_fast || !ends_early(fetched)) co_return fetched;
      if (steady_now() > deadline) {
        throw Error("{} on {} ends at offset {}, and was to be read up to {}", to_string(partition_),
                    cluster_->alias(), fetched.high_watermark.value, end_.value);
      }
    } catch (const Error& failure) {
      if (options_.fails_fast || !failure.is(ErrorKind::kafka)) throw;
      if (failure.code() == ErrorCode::corrupt_message)
        throw Error(ErrorKind::malformed, "{}", failure.what());
      is_out_of_range = failure.code() == ErrorCode::offset_out_of_range;
      if (!is_out_of_range && (!retriable(failure.code()) || steady_now() > deadline)) throw;
    }
    if (!is_out_of_range) {
      co_await io::sleep_for(retry.failed(steady_now(), longest_pause));
      continue;
    }
    const Offset start = co_await list_offset(*cluster_, partition_, protocol::earliest_timestamp);
    if (start <= position_)
      throw Error("{} on {} was cut short while it was read", to_string(partition_), cluster_->alias());
    position_ = log_start_ = start;
  }
}

Task<std::vector<records::Batch>> PartitionReader::read() {
  std::vector<records::Batch> batches;
  if (is_done()) co_return batches;
  const auto fetched = co_await fetch();
  const Offset asked = position_;
  log_start_ = std::max(log_start_, fetched.log_start_offset);
  CommittedFilter committed{fetched};
  records::BatchSplitter splitter{fetched.records.bytes};
  while (position_ < end_) {
    std::optional<records::Batch> batch = splitter.next();
    if (!batch) break;
    position_ = std::max(position_, batch->header().end_offset());
    if (!batch->crc_matches() || committed.delivers(*batch)) batches.push_back(std::move(*batch));
  }
  if (position_ > asked) co_return batches;
  if (splitter.bytes_left() < fetched.records.bytes.size()) {
    throw Error(ErrorKind::malformed, "{} on {} responds to a fetch at offset {} with earlier batches only",
                to_string(partition_), cluster_->alias(), asked.value);
  }
  is_held_back_ = position_ < end_;
  co_return batches;
}

Task<> PartitionReader::visit_records(std::function<bool(const records::Record&)> visit) {
  const Offset from = position_;
  while (!is_done()) {
    const std::vector<records::Batch> batches = co_await read();
    for (const records::Batch& batch : batches) {
      if (!batch.crc_matches())
        throw Error(ErrorKind::malformed, "{} on {} is damaged at offset {}", to_string(partition_),
                    cluster_->alias(), batch.header().base_offset.value);
      records::RecordReader reader{batch, records::Unpacking::in_pieces};
      while (const records::Record* record = reader.next()) {
        // The first batch of a log may hold records that have been deleted.
        if (record->offset >= std::max(from, log_start_) && record->offset < end_ && !visit(*record))
          co_return;
      }
    }
  }
}

}  // namespace twinlog::client
