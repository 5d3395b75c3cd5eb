#include <functional>

#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {
namespace {

using mirror::LinkStatus;
using mirror::PublishedFlow;
using enum MetricType;

std::string as_label(std::string_view words) {
  std::string label{words};
  std::ranges::replace(label, ' ', '_');
  return label;
}

struct FlowWriter {
  void of_flows(Family family,
                const std::function<void(Family&, const Labels&, const PublishedFlow&)>& add) const {
    for (const auto& [sites, published] : flows)
      add(family, {{"source", sites.first}, {"target", sites.second}}, published);
    family.write(out);
  }

  void of_links(Family family,
                const std::function<void(Family&, const Labels&, const LinkStatus&)>& add) const {
    of_flows(std::move(family), [&](Family& same, Labels labels, const PublishedFlow& published) {
      labels.insert(labels.end(), {{"topic", ""}, {"partition", ""}});
      for (const LinkStatus& link : *published.links) {
        labels[2].value = link.source.topic;
        labels[3].value = std::to_string(link.source.partition);
        add(same, labels, link);
      }
    });
  }

  void link_value(Family family, const std::function<double(const LinkStatus&)>& value) const {
    of_links(std::move(family), [&](Family& same, const Labels& labels, const LinkStatus& link) {
      same.add(labels, value(link));
    });
  }

  std::ostream& out;
  const mirror::StatusRegistry::Flows& flows;
  Instant now;
  Timestamp wall;
};

void write_flows(const FlowWriter& writer) {
  writer.of_flows({"twinlog_flow_running", Gauge, "Whether this worker has loaded the flow's state."},
                  [](Family& family, const Labels& labels, const PublishedFlow& published) {
                    family.add(labels, published.is_running);
                  });
  writer.of_flows({"twinlog_flow_target_silence_seconds", Gauge,
                   "Time since the flow's state was last read from the target."},
                  [&](Family& family, const Labels& labels, const PublishedFlow& published) {
                    family.add(labels, seconds(writer.now - published.target_heard));
                  });
  writer.of_flows(
      {"twinlog_flow_checkpoint_age_seconds", Gauge, "Time since the last whole round of checkpoints."},
      [&](Family& family, const Labels& labels, const PublishedFlow& published) {
        if (published.checkpointed) family.add(labels, seconds(writer.now - *published.checkpointed));
      });
  writer.of_flows({"twinlog_flow_checkpoint_latency_seconds", Summary,
                   "From making a checkpoint to its acknowledgement."},
                  [&](Family& family, const Labels& labels, const PublishedFlow& published) {
                    family.add_summary(labels, published.checkpoint_latency, writer.wall);
                  });
  writer.of_flows({"twinlog_flow_drill_passed", Gauge, "Whether the last live drill passed."},
                  [](Family& family, const Labels& labels, const PublishedFlow& published) {
                    if (published.last_drill) family.add(labels, published.last_drill->passed);
                  });
  writer.of_flows({"twinlog_flow_drill_timestamp_seconds", Gauge, "When the last live drill began."},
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
      {"twinlog_flow_verdict", Gauge, "1 for the verdict that `twinlog status` gives, and else 0."},
      [&](Family& family, const Labels& labels, const PublishedFlow& published) {
        if (published.is_running && !published.readiness) return;
        const FlowVerdict present =
            is_current(published) ? published.readiness->verdict : FlowVerdict::unknown;
        for (const auto each : {FlowVerdict::ready, FlowVerdict::at_risk, FlowVerdict::unknown})
          family.add(labels, each == present, {{"verdict", as_label(name(each))}});
      });
  writer.of_flows({"twinlog_flow_risks", Gauge, "How many risks of a kind `twinlog status` lists."},
                  [&](Family& family, const Labels& labels, const PublishedFlow& published) {
                    if (!is_current(published)) return;
                    for (const auto& [kind, count] : published.readiness->risks)
                      family.add(labels, count, {{"kind", as_label(kind)}});
                  });
}

void write_lag(const FlowWriter& writer) {
  const auto is_known = [&](const LinkStatus& link) { return link.lag && writer.now < link.lag->good_until; };
  writer.of_links({"twinlog_link_state", Gauge, "1, with the link's state as a label."},
                  [](Family& family, const Labels& labels, const LinkStatus& link) {
                    family.add(labels, 1, {{"state", as_label(name(link.state))}});
                  });
  writer.link_value(
      {"twinlog_link_lag_known", Gauge, "0 while the source does not respond. Lag is then NaN."}, is_known);
  writer.link_value(
      {"twinlog_link_lag_records", Gauge, "Offsets left to copy, up to the source's high watermark."},
      [&](const LinkStatus& link) { return is_known(link) ? static_cast<double>(link.lag->records) : NAN; });
  writer.link_value({"twinlog_link_lag_seconds", Gauge, "Age of the first record that is left to copy."},
                    [&](const LinkStatus& link) -> double {
                      if (!is_known(link)) return NAN;
                      return link.lag->records == 0 ? 0 : seconds(writer.wall - link.lag->since);
                    });
  writer.of_links({"twinlog_link_open_transaction_age_seconds", Gauge,
                   "Age of the source transaction that holds the link back."},
                  [&](Family& family, const Labels& labels, const LinkStatus& link) {
                    if (!link.held_by) return;
                    family.add(labels, seconds(writer.wall - link.held_by->began),
                               {{"producer", std::to_string(link.held_by->producer.value)}});
                  });
}

void write_counts(const FlowWriter& writer) {
  writer.link_value({"twinlog_link_records_total", Counter, "Records that the target has acknowledged."},
                    [](const LinkStatus& link) { return link.traffic.records; });
  writer.link_value({"twinlog_link_bytes_total", Counter, "Their bytes, as sent."},
                    [](const LinkStatus& link) { return link.traffic.bytes; });
  writer.of_links(
      {"twinlog_link_record_age_seconds", Summary, "From a record's timestamp until it was read."},
      [&](Family& family, const Labels& labels, const LinkStatus& link) {
        family.add_summary(labels, link.traffic.age, writer.wall);
      });
  writer.of_links({"twinlog_link_replication_latency_seconds", Summary,
                   "From a record's timestamp until it was acknowledged."},
                  [&](Family& family, const Labels& labels, const LinkStatus& link) {
                    family.add_summary(labels, link.traffic.latency, writer.wall);
                  });
  writer.link_value({"twinlog_link_lost_records_total", Counter,
                     "Offsets that the source deleted before they were copied."},
                    [](const LinkStatus& link) { return link.lost_count; });
  writer.of_links({"twinlog_link_lost_range", Gauge, "Offsets in one of the link's newest lost ranges."},
                  [](Family& family, const Labels& labels, const LinkStatus& link) {
                    for (const auto& [first, end] : link.lost) {
                      family.add(
                          labels, end - first,
                          {{"first", std::to_string(first.value)}, {"last", std::to_string(end.value - 1)}});
                    }
                  });
  writer.link_value({"twinlog_link_skipped_records_total", Counter, "Refused records that were skipped."},
                    [](const LinkStatus& link) { return link.skipped_count; });
  writer.link_value(
      {"twinlog_link_foreign_records_total", Counter, "Records in the copy that no link wrote."},
      [](const LinkStatus& link) { return link.foreign_count; });
}

}  // namespace

void write_flow_metrics(std::ostream& out, const mirror::StatusRegistry::Flows& flows, Instant now,
                        Timestamp wall) {
  const FlowWriter writer{out, flows, now, wall};
  write_flows(writer);
  write_readiness(writer);
  write_lag(writer);
  write_counts(writer);
}

}  // namespace twinlog::console
