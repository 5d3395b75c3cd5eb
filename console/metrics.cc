#include "console/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace twinlog::console {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

void add(MetricFamily& family, Labels labels, const Labels& more, auto value) {
  labels.insert(labels.end(), more.begin(), more.end());
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.gauge.value = metric.counter.value = static_cast<double>(value);
}

}  // namespace

std::string render_metrics(const mirror::StatusBoard::Flows& flows, Timestamp now) {
  MetricFamily lag{"twinlog_link_lag_records", "Offsets left to copy, up to the source's high watermark.",
                   MetricType::Gauge};
  MetricFamily held{"twinlog_link_open_transaction_age_seconds",
                    "Age of the source transaction that holds the link back.", MetricType::Gauge};
  MetricFamily lost{"twinlog_link_lost_records_total",
                    "Offsets that the source deleted before they were copied.", MetricType::Counter};
  MetricFamily ranges{"twinlog_link_lost_range", "Offsets in one of the link's newest lost ranges.",
                      MetricType::Gauge};
  MetricFamily skipped{"twinlog_link_skipped_records_total",
                       "Refused records that errors.tolerance=all skipped.", MetricType::Counter};
  for (const auto& [flow, links] : flows) {
    for (const mirror::LinkStatus& link : links) {
      const Labels labels{{"source", flow.first},
                          {"target", flow.second},
                          {"topic", link.source.topic},
                          {"partition", std::to_string(link.source.partition)}};
      if (link.lag) add(lag, labels, {}, *link.lag);
      if (link.held_by) {
        add(held, labels, {{"producer", std::to_string(link.held_by->producer.value)}},
            std::chrono::duration<double>{now - link.held_by->began}.count());
      }
      add(lost, labels, {}, link.lost_count);
      for (const auto& [first, end] : link.lost) {
        add(ranges, labels, {{"first", std::to_string(first.value)}, {"last", std::to_string(end.value - 1)}},
            end - first);
      }
      add(skipped, labels, {}, link.skipped_count);
    }
  }
  return prometheus::TextSerializer{}.Serialize({lag, held, lost, ranges, skipped});
}

}  // namespace twinlog::console
