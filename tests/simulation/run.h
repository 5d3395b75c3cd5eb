#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace twinlog::simulation {

struct RunOptions {
  bool is_verbose = false;
  bool goes_beyond = false;  // The limits that docs/simulation.md lists.
};

struct RunResult {
  std::string scenario;
  std::optional<std::string> failure;
  std::vector<std::string> trace;
  std::uint64_t digest = 0;  // Of every message and log line, with their times.
  std::int64_t steps = 0;
  std::int64_t records = 0;
  double virtual_seconds = 0;
};

// In words, without running it.
std::string scenario_of(std::uint64_t seed, RunOptions options);
// The result depends on the seed and the program alone.
RunResult run_seed(std::uint64_t seed, RunOptions options);

}  // namespace twinlog::simulation
