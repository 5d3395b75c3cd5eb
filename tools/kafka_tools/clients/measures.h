#pragma once

// What `twinlog perf` counts and sends. Nothing here does I/O or reads a clock.

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/report/report.h"

namespace twinlog::mirror::pipes {

// Keeps a count for each whole millisecond, so its size does not grow with the number of records.
class Latencies {
 public:
  void add(std::chrono::microseconds latency);

  // All are 0 while there is no sample.
  [[nodiscard]] double mean_ms() const;
  [[nodiscard]] double max_ms() const;
  // The least whole millisecond that so many thousandths of the samples do not pass.
  [[nodiscard]] std::int64_t percentile_ms(std::int64_t thousandths) const;

 private:
  std::map<std::int64_t, std::int64_t> counts_;
  std::int64_t samples_ = 0;
  std::chrono::microseconds sum_{0};
  std::chrono::microseconds max_{0};
};

struct Tally {
  Instant since;
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  Latencies latencies;

  [[nodiscard]] double records_per_second(Instant now) const;
  [[nodiscard]] double megabytes_per_second(Instant now) const;  // Of 2^20 bytes, as in Kafka's tools.
  // "100 records sent, 50.0 records/sec (0.05 MB/sec)".
  [[nodiscard]] std::string rates(std::string_view verb, Instant now) const;
};

// The values of records, one after another.
class Payloads {
 public:
  // Random capital letters, as in Kafka's tool, which compress little.
  static Payloads random(std::size_t size);
  // The parts of the text, in turn. Throws Error if it has none.
  static Payloads from_text(std::string_view text, std::string_view delimiter);
  // "0", "1", and so on.
  static Payloads counting() { return {}; }

  // Valid until the next call.
  std::string_view next();

 private:
  std::string text_;
  std::vector<std::pair<std::size_t, std::size_t>> parts_;  // Each one's start and size.
  std::size_t count_ = 0;
};

// librdkafka's running totals, from its statistics, under the names of Java's metrics where there are any.
report::Table metrics_of(const std::string& statistics);

}  // namespace twinlog::mirror::pipes
