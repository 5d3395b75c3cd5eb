#include "console/metrics/family.h"

#include <fmt/format.h>

#include <cmath>
#include <ostream>

namespace twinlog::console {

void Labels::add(std::string_view name, std::string_view value) {
  if (!text_.empty()) text_ += ',';
  text_.append(name).append("=\"");
  for (const char each : value) {
    if (each == '"' || each == '\\' || each == '\n') text_ += '\\';
    text_ += each == '\n' ? 'n' : each;
  }
  text_ += '"';
}

void Family::add_summary(const Labels& labels, const mirror::Delays& delays, Timestamp now) {
  static const Labels least{{"quantile", "0"}};
  static const Labels most{{"quantile", "1"}};
  if (delays.count() == 0) return;
  const auto recent = delays.recent(now);
  write("_count", labels, {}, static_cast<double>(delays.count()));
  write("_sum", labels, {}, delays.sum_seconds());
  write({}, labels, least, recent ? seconds(recent->least) : NAN);
  write({}, labels, most, recent ? seconds(recent->most) : NAN);
}

void Family::write(std::string_view suffix, const Labels& labels, const Labels& more, double value) {
  constexpr std::array<std::string_view, 3> types{"counter", "gauge", "summary"};
  constexpr std::size_t piece_bytes = std::size_t{64} << 10;
  constexpr double largest_whole = 1e18;
  if (!std::exchange(has_begun_, true)) {
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric_.name, metric_.help,
                         types.at(static_cast<std::size_t>(metric_.type)));
  }
  text_.append(metric_.name).append(suffix);
  if (!labels.text().empty()) {
    (text_ += '{') += labels.text();
    if (!more.text().empty()) (text_ += ',') += more.text();
    text_ += '}';
  }
  text_ += ' ';
  if (std::isnan(value)) {
    text_ += "NaN";
  } else if (std::abs(value) < largest_whole && value == std::trunc(value)) {
    const fmt::format_int digits{static_cast<std::int64_t>(value)};
    text_.append(digits.data(), digits.size());
  } else {
    fmt::format_to(std::back_inserter(text_), "{}", value);
  }
  text_ += '\n';
  if (text_.size() >= piece_bytes) flush();
}

void Family::flush() {
  out_->write(text_.data(), std::ssize(text_));
  text_.clear();
}

}  // namespace twinlog::console
