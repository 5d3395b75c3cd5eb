#include <unistd.h>

#include <ctime>
#include <fstream>

#include "common/io/watchdog.h"
#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {

void write_process_metrics(std::ostream& out, const std::string& version, Timestamp started) {
  using enum MetricType;
  const auto write = [&](Metric metric, auto value, const Labels& labels = {}) {
    Family{out, metric}.add(labels, value);
  };
  std::int64_t pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> resident_pages;
  write({"twinlog_build_info", gauge, "1, with the version as a label."}, 1, {{"version", version}});
  write({"twinlog_loop_silence_seconds", gauge, "Time since the slowest event loop last turned."},
        seconds(io::longest_loop_delay().length - io::watchdog_interval));
  write({"process_start_time_seconds", gauge, "When the process started."},
        seconds(started.time_since_epoch()));
  write({"process_cpu_seconds_total", counter, "User and system time."},
        static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  write({"process_resident_memory_bytes", gauge, "Resident memory."}, resident_pages * sysconf(_SC_PAGESIZE));
}

}  // namespace twinlog::console
