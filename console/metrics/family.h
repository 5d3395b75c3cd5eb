#pragma once

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <ostream>

#include "mirror/link/delays.h"

namespace twinlog::console {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

inline double seconds(auto time) { return std::max(std::chrono::duration<double>{time}.count(), 0.0); }

// One metric's series. Each is written before the next is gathered, to keep a scrape's memory small.
class Family {
 public:
  Family(std::string name, MetricType type, std::string help)
      : families_{{std::move(name), std::move(help), type}} {}

  void add(Labels labels, auto value, const Labels& more = {}) {
    labels.insert(labels.end(), more.begin(), more.end());
    prometheus::ClientMetric& metric = series(std::move(labels));
    metric.gauge.value = metric.counter.value = static_cast<double>(value);
  }

  // The quantiles 0 and 1 are the recent least and most.
  void add_summary(Labels labels, const mirror::Delays& delays, Timestamp now) {
    if (delays.count() == 0) return;
    const auto recent = delays.recent(now);
    series(std::move(labels)).summary = {
        static_cast<std::uint64_t>(delays.count()),
        delays.sum_seconds(),
        {{0, recent ? seconds(recent->least) : NAN}, {1, recent ? seconds(recent->most) : NAN}}};
  }

  void write(std::ostream& out) const {
    if (!families_.front().metric.empty()) prometheus::TextSerializer{}.Serialize(out, families_);
  }

 private:
  prometheus::ClientMetric& series(Labels labels) {
    return families_.front().metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::vector<prometheus::MetricFamily> families_;  // Just one.
};

}  // namespace twinlog::console
