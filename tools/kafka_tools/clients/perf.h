#pragma once

// `twinlog perf`. Both runs end early when the process is interrupted, and report what they had done.

#include <functional>

#include "common/client/site_settings.h"
#include "common/report/report.h"
#include "tools/kafka_tools/clients/measures.h"

namespace twinlog::mirror::pipes {

struct Trial {
  std::string topic;
  std::int64_t records = 0;
  bool wants_metrics = false;
  Duration progress_interval{5'000};
  std::function<void(const std::string&)> show_progress;
};

// Latency runs from when a record is handed over, before any wait for room, to its acknowledgement.
report::Report measure_writing(const client::SiteSettings& site, const Trial& trial, Payloads payloads,
                               std::optional<std::int64_t> records_per_second);

// Rates are taken from the first record on. Falling silent for `max_silence` is a failure.
report::Report measure_reading(const client::SiteSettings& site, const Trial& trial, Duration max_silence);

}  // namespace twinlog::mirror::pipes
