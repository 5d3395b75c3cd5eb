#pragma once

#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>

#include "mirror/link/delays.h"

namespace twinlog::console {

enum class MetricType : std::uint8_t { counter, gauge, summary };

// A series' labels, escaped and joined.
class Labels {
 public:
  using Label = std::pair<std::string_view, std::string_view>;

  Labels() = default;
  Labels(std::initializer_list<Label> labels) {
    for (const auto& [name, value] : labels) add(name, value);
  }

  void add(std::string_view name, std::string_view value);
  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  std::string text_;
};

inline double seconds(auto time) { return std::max(std::chrono::duration<double>{time}.count(), 0.0); }

inline std::string as_label(std::string_view words) {
  std::string label{words};
  std::ranges::replace(label, ' ', '_');
  return label;
}

struct Metric {
  std::string_view name;
  MetricType type{};
  std::string_view help;
};

// Writes one metric's series as they are added, so that a scrape's memory does not grow with them. The
// Prometheus library gathers them first, and takes ten times as long.
class Family {
 public:
  Family(std::ostream& out, Metric metric) : out_(&out), metric_(metric) {}
  ~Family() { flush(); }
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;

  void add(const Labels& labels, auto value, const Labels& more = {}) {
    write({}, labels, more, static_cast<double>(value));
  }
  // The quantiles 0 and 1 are the recent least and most.
  void add_summary(const Labels& labels, const mirror::Delays& delays, Timestamp now);

 private:
  void write(std::string_view suffix, const Labels& labels, const Labels& more, double value);
  void flush();

  std::ostream* out_;
  Metric metric_;
  std::string text_;
  bool has_begun_ = false;
};

}  // namespace twinlog::console
