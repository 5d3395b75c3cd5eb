#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mirror/state/ledger.h"

namespace twinlog::mirror {

// A source transaction that a link cannot read past.
struct OpenTransaction {
  SourceOffset first;
  ProducerId producer;
  Timestamp began;  // As its first record says.
};

struct LinkStatus {
  TopicPartition source;
  std::optional<std::int64_t> lag;  // Offsets up to the source's high watermark. None if it did not answer.
  std::optional<OpenTransaction> held_by;
  std::vector<LostRange> lost;
  std::int64_t lost_count = 0;
  std::int64_t skipped_count = 0;
};

// The links that this process holds, for readers on any thread.
class StatusBoard {
 public:
  using FlowName = std::pair<std::string, std::string>;  // Source and target.
  using Flows = std::map<FlowName, std::vector<LinkStatus>>;

  void post(const FlowName& flow, std::vector<LinkStatus> links) {
    const std::scoped_lock lock{mutex_};
    flows_[flow] = std::move(links);
  }
  [[nodiscard]] Flows read() const {
    const std::scoped_lock lock{mutex_};
    return flows_;
  }

  // The flows whose workers are ordered to run the way home too.
  void post_reversed(const FlowName& flow, bool is_reversed) {
    const std::scoped_lock lock{mutex_};
    reversed_[flow] = is_reversed;
  }

  [[nodiscard]] bool is_reversed(const FlowName& flow) const {
    const std::scoped_lock lock{mutex_};
    return reversed_.contains(flow) && reversed_.at(flow);
  }

 private:
  mutable std::mutex mutex_;
  Flows flows_;
  std::map<FlowName, bool> reversed_;
};

}  // namespace twinlog::mirror
