#pragma once

#include <algorithm>
#include <optional>

#include "common/client/partition_io.h"
#include "mirror/model/offsets.h"

namespace twinlog::mirror {

// What one broker's responses have said of a link's source partition. Reads no clock.
//
// A response may bring no records and no error although the log holds more: the broker throttles, a read from
// tiered storage is late, or another partition had the one such read that a fetch allows.
class SourceWatch {
 public:
  static constexpr Duration timeout{20'000};

  void note_ends(SourceOffset high_watermark, SourceOffset readable_end) {
    high_watermark_ = high_watermark;
    readable_end_ = readable_end;
  }
  [[nodiscard]] SourceOffset high_watermark() const { return high_watermark_; }
  [[nodiscard]] SourceOffset readable_end() const { return readable_end_; }

  void note_records() { withheld_since_.reset(); }
  // A response has brought none of the records that the log holds, and no other partition came before it.
  // Returns whether that has lasted for the timeout.
  bool note_withheld(Instant now) {
    if (!withheld_since_) withheld_since_ = now;
    return now - *withheld_since_ > timeout;
  }
  // How long to allow for a read from tiered storage. Zero if `next` was the log's end, which is never there.
  [[nodiscard]] Duration wanted_wait(SourceOffset next, Instant now) const {
    if (readable_end_.known() && next >= readable_end_) return Duration{0};
    return Duration{client::remote_read_wait_ms} +
           std::min(std::chrono::floor<Duration>(now - withheld_since_.value_or(now)), timeout);
  }

 private:
  SourceOffset high_watermark_;
  SourceOffset readable_end_;
  std::optional<Instant> withheld_since_;
};

}  // namespace twinlog::mirror
