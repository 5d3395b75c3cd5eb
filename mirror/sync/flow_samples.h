#pragma once

// The last hour of each flow's rate and lag. Does no I/O.

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "common/base/clock.h"

namespace twinlog::mirror {

// For the links of all workers together.
struct FlowSample {
  Timestamp time;
  std::optional<double> records_per_second;
  std::optional<std::int64_t> lag_records;
};

struct FlowSamples {
  static constexpr Duration kept{3'600'000};
  static constexpr std::size_t most_of_a_flow = 720;  // Also if the clock is set back.

  // Forgets what is older than `kept`, of every flow.
  void add(const std::pair<std::string, std::string>& flow, const FlowSample& sample) {
    by_flow[flow].push_back(sample);
    for (auto& [name, samples] : by_flow) {
      while (samples.size() > most_of_a_flow || (!samples.empty() && sample.time - samples[0].time > kept))
        samples.pop_front();
    }
    std::erase_if(by_flow, [](const auto& entry) { return entry.second.empty(); });
  }

  std::map<std::pair<std::string, std::string>, std::deque<FlowSample>> by_flow;  // By source and target.
};

}  // namespace twinlog::mirror
