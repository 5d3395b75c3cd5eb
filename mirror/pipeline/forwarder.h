#pragma once

#include <atomic>
#include <optional>
#include <set>

#include "common/protocol/messages/fetch.h"
#include "mirror/model/settings.h"
#include "mirror/pipeline/pending_batch.h"
#include "mirror/pipeline/pipeline.h"

namespace twinlog::mirror {

inline protocol::IsolationLevel isolation_of(const FlowSettings& flow) {
  return flow.read_committed ? protocol::IsolationLevel::read_committed
                             : protocol::IsolationLevel::read_uncommitted;
}

// Which codec the target is sent.
struct CodecChoice {
  std::optional<records::Codec> wanted;  // None keeps each batch's own.
  std::set<records::Codec> refused;      // By the target; gzip stands in, and then no compression.

  [[nodiscard]] records::Codec for_batch(records::Codec own) const;
};

struct ForwardRules {
  RecordEditor editor;
  CodecChoice codecs;
  bool target_stamps_time = false;
  bool keeps_offsets = false;                     // A batch then ends at each gap.
  bool joins_tiny = false;                        // Once the link is `far_behind`.
  bool re_encodes = false;                        // Every batch.
  BatchScreen screen;                             // None lets all pass.
  std::size_t batch_bytes = default_write_bytes;  // Of one that is encoded afresh, before compression.
  std::size_t tiny_bytes = near_tiny_bytes;
};

struct Forwarded {
  std::vector<PendingBatch> pending_batches;
  std::vector<EpochStart> epochs;             // Of all batches, forwarded or not.
  Timestamp max_timestamp = no_timestamp;     // Likewise.
  Timestamp last_transaction = no_timestamp;  // The same, of transactional batches.
  SourceOffset first_gap;                     // Known if the cleaner has removed records at or after it.
  SourceOffset last_left_out;                 // Of the last batch that the screen has left out.
  SourceOffset next;                          // Where to fetch from next.
  std::optional<LinkStop> stop;               // Set if what lies at `next` cannot be forwarded.
  std::size_t bytes_read = 0;                 // Of the fetch.
  bool is_cut_short = false;                  // By its EncodingLimit.
};

// How much may be encoded afresh for one fetch response, which can be thousands of times its size. Each call
// that shares it may pass it by one batch. Thread-safe.
class EncodingLimit {
 public:
  explicit EncodingLimit(std::size_t bytes) : most_bytes_(bytes) {}

  void spend(std::size_t bytes, std::size_t unpacked) {
    bytes_ += bytes;
    unpacked_ += unpacked;
  }
  [[nodiscard]] bool is_reached() const { return bytes_ >= most_bytes_ || unpacked_ >= most_unpacked; }

 private:
  static constexpr std::size_t most_unpacked = std::size_t{256} << 20;  // Bounds the time.

  std::size_t most_bytes_;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::size_t> unpacked_ = 0;
};

// Turns one partition's part of a fetch from `from` into batches. A batch is left unopened, as a slice
// of the fetch, unless it has gaps, starts early, or needs other records, times or another codec.
// The link's `waiting` batches count towards how far it is behind. It stops at the limit, even inside a
// batch.
Forwarded forward(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                  const ForwardRules& rules, std::int64_t waiting, EncodingLimit& limit);
// The same with a limit of its own, of 8 MiB. It always gets past the first record.
Forwarded forward(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                  const ForwardRules& rules, std::int64_t waiting = 0);

struct ForwardCost {
  bool may_grow = false;  // The batches may take much more memory than the fetch.
  bool is_heavy = false;  // It may take long enough to be worth another thread.
};

ForwardCost cost_of(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                    const ForwardRules& rules);

}  // namespace twinlog::mirror
