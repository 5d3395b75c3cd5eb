#pragma once

// A drill's plan, as docs/reference/drills.md describes it.

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"

namespace twinlog::mirror {

// One that is not stated is only measured.
struct Objectives {
  std::optional<std::int64_t> records_lost;
  std::optional<Duration> seconds_lost;
  std::optional<std::int64_t> records_read_again;
  std::optional<Duration> time_to_recover;
};

struct LivePlan {
  std::vector<std::string> topics{".*"};
  std::vector<std::string> groups{".*"};
  std::int64_t canaries = 20;
  Duration verify_window = std::chrono::minutes{10};
  std::int64_t max_rate = 5'000'000;
  Duration timeout{60'000};
};

struct LoadPlan {
  std::vector<std::string> topics{"drill"};
  std::vector<std::string> groups{"drill"};
  std::int64_t partitions = 3;
  std::int64_t rate = 500;  // Records a second.
  std::int64_t record_bytes = 200;
  bool uses_gateway = false;
  int line = 0;
};

struct DrillStep {
  enum class Action : std::uint8_t {
    run,
    kill_site,
    start_site,
    kill_broker,
    start_broker,
    kill_worker,
    start_worker,
    cut_link,
    delay_link,
    heal_link,
    failover,
    forced_failover,
    reverse,
    failback
  };

  Action action{};
  std::string site;
  std::int64_t worker = 0;  // From 1.
  Duration time{};
  std::string text;  // As the plan has it.
  int line = 0;
};

struct DrillPlan {
  std::string path;
  std::string name;
  bool is_live = false;
  std::string mirror_file;
  std::string from;
  std::string to;
  Objectives objectives;
  LivePlan live;
  LoadPlan load;
  std::int64_t workers = 1;
  std::vector<DrillStep> steps;
};

// `path` names the plan in messages, and its directory is where the mirror's file is looked for.
// Throws Error with the line and the cause of the first mistake.
DrillPlan parse_plan(const std::string& text, const std::string& path);

}  // namespace twinlog::mirror
