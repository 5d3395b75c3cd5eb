#include <functional>

#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {
namespace {

using mirror::PublishedFlow;
using enum MetricType;

struct FlowWriter {
  void of_flows(Metric metric,
                const std::function<void(Family&, const Labels&, const PublishedFlow&)>& add) const {
    Family family{out, metric};
    for (const auto& [sites, published] : flows)
      add(family, {{"source", sites.first}, {"target", sites.second}}, published);
  }

  std::ostream& out;
  const mirror::StatusRegistry::Flows& flows;
  Instant now;
  Timestamp wall;
};

void write_flows(const FlowWriter& writer) {
  writer.of_flows({"twinlog_flow_running", gauge, "Whether this worker has loaded the flow's state."},
                  [](Family& family, const Labels& labels, const PublishedFlow& published) {
                    family.add(labels, published.is_running);
                  });
  writer.of_flows({"twinlog_flow_target_silence_seconds", gauge,
                   "Time since the flow's state was last read from the target."},
                  [&](Family& family, const Labels& labels, const PublishedFlow& published) {
                    family.add(labels, seconds(writer.now - published.target_heard));
                  });
  writer.of_flows(
      {"twinlog_flow_checkpoint_age_seconds", gauge, "Time since the last whole round of checkpoints."},
      [&](Family& family, const Labels& labels, const PublishedFlow& published) {
        if (published.checkpointed) family.add(labels, seconds(writer.now - *published.checkpointed));
      });
  writer.of_flows({"twinlog_flow_checkpoint_latency_seconds", summary,
                   "From making a checkpoint to its acknowledgement."},
                  [&](Family& family, const Labels& labels, const PublishedFlow& published) {
                    family.add_summary(labels, published.checkpoint_latency, writer.wall);
                  });
  writer.of_flows({"twinlog_flow_drill_passed", gauge, "Whether the last live drill passed."},
                  [](Family& family, const Labels& labels, const PublishedFlow& published) {
                    if (published.last_drill) family.add(labels, published.last_drill->passed);
                  });
  writer.of_flows({"twinlog_flow_drill_timestamp_seconds", gauge, "When the last live drill began."},
                  [](Family& family, const Labels& labels, const PublishedFlow& published) {
                    if (published.last_drill)
                      family.add(labels, seconds(published.last_drill->started.time_since_epoch()));
                  });
}

// It is computed by the leader worker. Another worker says nothing, unless it cannot know who is the leader.
void write_readiness(const FlowWriter& writer) {
  using mirror::FlowVerdict;
  const auto is_current = [&](const PublishedFlow& published) {
    return published.is_running && published.readiness && writer.now < published.readiness->good_until;
  };
  writer.of_flows(
      {"twinlog_flow_verdict", gauge, "1 for the verdict that `twinlog status` gives, and else 0."},
      [&](Family& family, const Labels& labels, const PublishedFlow& published) {
        if (published.is_running && !published.readiness) return;
        const FlowVerdict present =
            is_current(published) ? published.readiness->verdict : FlowVerdict::unknown;
        for (const auto each : {FlowVerdict::ready, FlowVerdict::at_risk, FlowVerdict::unknown})
          family.add(labels, each == present, {{"verdict", as_label(name(each))}});
      });
  writer.of_flows({"twinlog_flow_risks", gauge, "How many risks of a kind `twinlog status` lists."},
                  [&](Family& family, const Labels& labels, const PublishedFlow& published) {
                    if (!is_current(published)) return;
                    for (const auto& [kind, count] : published.readiness->risks)
                      family.add(labels, count, {{"kind", as_label(kind)}});
                  });
}

}  // namespace

void write_flow_metrics(std::ostream& out, const mirror::StatusRegistry::Flows& flows, Instant now,
                        Timestamp wall) {
  const FlowWriter writer{out, flows, now, wall};
  write_flows(writer);
  write_readiness(writer);
}

}  // namespace twinlog::console
