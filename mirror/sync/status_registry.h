#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mirror/link/link_state.h"
#include "mirror/model/readiness.h"
#include "mirror/state/commands.h"
#include "mirror/state/flow_context.h"
#include "mirror/sync/flow_samples.h"

namespace twinlog::mirror {

// A source transaction that a link cannot read past.
struct OpenTransaction {
  SourceOffset first;
  ProducerId producer;
  Timestamp began;  // As its first record says.
};

struct LinkStatus {
  // Up to the source's high watermark.
  struct Lag {
    std::int64_t records = 0;
    Timestamp since;     // The time of the first of them.
    Instant good_until;  // After this it is unknown.
  };

  TopicPartition source;
  LinkState state{};
  std::optional<Lag> lag;
  std::optional<OpenTransaction> held_by;
  std::vector<LostRange> lost;
  std::int64_t lost_count = 0;
  std::int64_t skipped_count = 0;
  std::int64_t foreign_count = 0;  // Records in the copy that no link wrote.
  LinkTraffic traffic;
};

// One enabled flow, as far as this process works on it.
struct PublishedFlow {
  bool is_running = false;              // It has loaded its state.
  Instant target_heard = steady_now();  // When that was last read to its end.
  // In the order of their source partitions.
  std::shared_ptr<const std::vector<LinkStatus>> links = std::make_shared<std::vector<LinkStatus>>();
  Delays checkpoint_latency;
  std::optional<Instant> checkpointed;  // The end of the last whole round, while this worker is the leader.
  std::optional<DrillRecord> last_drill;
  std::optional<Readiness> readiness;  // While this worker is the leader.
};

// A gateway of this process.
struct PublishedGateway {
  GatewayReport report;
  bool is_serving = false;
  HoldStage hold{};
  std::int64_t requests = 0;
  std::int64_t request_bytes = 0;
  std::int64_t response_bytes = 0;
};

// Where flows publish their status, for readers on any thread.
class StatusRegistry {
 public:
  using FlowName = std::pair<std::string, std::string>;  // Source and target.
  using Flows = std::map<FlowName, PublishedFlow>;

  void publish(const FlowName& flow, const auto& change) {
    const std::scoped_lock lock{mutex_};
    change(flows_[flow]);
  }
  void remove(const FlowName& flow) {
    const std::scoped_lock lock{mutex_};
    flows_.erase(flow);
  }
  [[nodiscard]] Flows read() const {
    const std::scoped_lock lock{mutex_};
    return flows_;
  }

  // Samples outlast remove(), so that a chart goes on when its flow starts again.
  void add_sample(const FlowName& flow, const FlowSample& sample) {
    const std::scoped_lock lock{mutex_};
    samples_.add(flow, sample);
  }
  [[nodiscard]] FlowSamples read_samples() const {
    const std::scoped_lock lock{mutex_};
    return samples_;
  }

  // The flows whose workers are ordered to run the reverse flow too.
  void publish_reversed(const FlowName& flow, bool is_reversed) {
    const std::scoped_lock lock{mutex_};
    reversed_[flow] = is_reversed;
  }
  [[nodiscard]] bool is_reversed(const FlowName& flow) const {
    const std::scoped_lock lock{mutex_};
    return reversed_.contains(flow) && reversed_.at(flow);
  }

  using Gateways = std::map<FlowName, PublishedGateway>;
  void publish_gateway(const FlowName& flow, PublishedGateway published) {
    const std::scoped_lock lock{mutex_};
    gateways_[flow] = std::move(published);
  }
  [[nodiscard]] Gateways read_gateways() const {
    const std::scoped_lock lock{mutex_};
    return gateways_;
  }

  // Verdicts cost requests to both sites, so flows work them out only if this is set, before any starts.
  using ReadReadiness = std::function<Task<Readiness>(FlowContext& reader)>;
  ReadReadiness read_readiness;

 private:
  mutable std::mutex mutex_;
  Flows flows_;
  FlowSamples samples_;
  std::map<FlowName, bool> reversed_;
  Gateways gateways_;
};

}  // namespace twinlog::mirror
