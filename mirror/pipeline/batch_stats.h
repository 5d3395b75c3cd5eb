#pragma once

#include <algorithm>

#include "common/records/batch.h"
#include "common/records/record.h"

namespace twinlog::mirror {

// Some records, as far as metrics care.
struct BatchStats {
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  Timestamp oldest = Timestamp::max();
  Timestamp newest = no_timestamp;

  void add(const records::Record& record, std::size_t size) {
    ++records;
    bytes += static_cast<std::int64_t>(size);
    if (record.timestamp > no_timestamp) oldest = std::min(oldest, record.timestamp);
    newest = std::max(newest, record.timestamp);
  }
  [[nodiscard]] bool has_times() const { return oldest > no_timestamp && oldest <= newest; }
};

// An unopened batch shows the times of its first record and of its newest.
inline BatchStats stats_of(const records::BatchHeader& header) {
  const Timestamp first = header.log_append_time ? header.max_timestamp : header.base_timestamp;
  return {header.record_count, static_cast<std::int64_t>(header.size), std::min(first, header.max_timestamp),
          header.max_timestamp};
}

}  // namespace twinlog::mirror
