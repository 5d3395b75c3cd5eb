#pragma once

#include <optional>
#include <set>

#include "common/protocol/messages/fetch.h"
#include "mirror/config/settings.h"
#include "mirror/lanes/lane.h"
#include "mirror/lanes/parcel.h"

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
  bool keeps_offsets = false;  // A parcel then ends at each gap.
  bool joins_tiny = false;     // Once the link is `far_behind`.
  bool re_encodes = false;     // Every batch.
  BatchScreen screen;          // None lets all pass.
};

struct Forwarded {
  std::vector<Parcel> parcels;
  std::vector<EpochStart> epochs;  // Of all batches, forwarded or not.
  SourceOffset first_gap;          // Known if the cleaner has removed records at or after it.
  SourceOffset next;               // Where to fetch from next.
  std::optional<LinkStop> stop;    // Set if what lies at `next` cannot be forwarded.
};

// Turns one partition's part of a fetch from `from` into parcels. A batch is left unopened, as a slice
// of the fetch, unless it has gaps, starts early, or needs other records, times or another codec.
// The link's `waiting` parcels count towards how far it is behind.
Forwarded forward(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                  const ForwardRules& rules, std::int64_t waiting = 0);
// Whether that would take long enough to be worth another thread, as far as the first batch tells.
bool is_heavy(const protocol::FetchResponse::Partition& fetched, const ForwardRules& rules);

}  // namespace twinlog::mirror
