#pragma once

// The rate and lag of a whole flow, for the console's charts. Other workers' links are taken from the flow's
// state, which every worker follows anyway, so this costs the sites no request. Does no I/O.

#include "mirror/sync/status_registry.h"

namespace twinlog::mirror {

struct MeteredLink {
  SourceOffset next;     // Unknown before its first progress.
  Offset applied_reset;  // When this changes, `next` has moved without copying.
  std::optional<std::int64_t> lag;
  bool is_followed = false;  // It is this worker's, or its worker has reported lately.
};
using MeteredLinks = std::map<TopicPartition, MeteredLink>;

// The links that `flow` copies, without heartbeats. `own` are this worker's. Another worker's lag is unknown
// if it was last measured before `oldest`.
MeteredLinks metered_links(const FlowContext& flow, const std::vector<LinkStatus>& own, Timestamp oldest);

class FlowMeter {
 public:
  static constexpr Duration interval{5000};

  [[nodiscard]] bool is_due(Instant now) const { return !taken_ || now - *taken_ >= interval; }
  // The rate is that since the last call. What is unknown for one link is unknown for the flow.
  FlowSample sample(MeteredLinks links, Instant now, Timestamp wall);

 private:
  MeteredLinks links_;
  std::optional<Instant> taken_;
};

}  // namespace twinlog::mirror
