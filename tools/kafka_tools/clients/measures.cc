#include "tools/kafka_tools/clients/measures.h"

#include <algorithm>
#include <array>
#include <random>

#include "common/base/error.h"
#include "common/base/json.h"
#include "tools/kafka_tools/clients/lines.h"

namespace twinlog::mirror::pipes {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;
using Renaming = std::pair<const char*, const char*>;

constexpr auto client_totals = std::to_array<Renaming>({
    {"txmsgs", "record-send-total"},
    {"rxmsgs", "records-consumed-total"},
    {"rxmsg_bytes", "bytes-consumed-total"},
    {"tx", "request-total"},
    {"rx", "response-total"},
    {"tx_bytes", "outgoing-byte-total"},
    {"rx_bytes", "incoming-byte-total"},
});
constexpr auto broker_totals = std::to_array<Renaming>({
    {"connects", "connection-creation-total"},
    {"disconnects", "connection-close-total"},
    {"txretries", "request-retry-total"},
    {"req_timeouts", "request-timeout-total"},
    {"txerrs", "send-error-total"},
    {"rxerrs", "receive-error-total"},
});

double per_second(double amount, Instant since, Instant now) {
  return now > since ? amount / std::chrono::duration<double>{now - since}.count() : 0;
}

}  // namespace

void Latencies::add(std::chrono::microseconds latency) {
  ++counts_[std::chrono::floor<Duration>(latency).count()];
  ++samples_;
  sum_ += latency;
  max_ = std::max(max_, latency);
}

double Latencies::mean_ms() const {
  return samples_ == 0 ? 0 : Milliseconds{sum_}.count() / static_cast<double>(samples_);
}

double Latencies::max_ms() const { return Milliseconds{max_}.count(); }

std::int64_t Latencies::percentile_ms(std::int64_t thousandths) const {
  std::int64_t covered = 0;
  for (const auto& [milliseconds, count] : counts_) {
    covered += count;
    if (covered * 1000 >= samples_ * thousandths) return milliseconds;
  }
  return 0;
}

double Tally::records_per_second(Instant now) const {
  return per_second(static_cast<double>(records), since, now);
}

double Tally::megabytes_per_second(Instant now) const {
  return per_second(static_cast<double>(bytes) / (1 << 20), since, now);
}

std::string Tally::rates(std::string_view verb, Instant now) const {
  return fmt::format("{} records {}, {:.1f} records/sec ({:.2f} MB/sec)", records, verb,
                     records_per_second(now), megabytes_per_second(now));
}

Payloads Payloads::random(std::size_t size) {
  // More than a batch holds, so that no codec finds a repeat.
  constexpr std::size_t pool_size = 4 << 20;
  constexpr std::size_t most_parts = 1 << 18;
  const std::size_t parts =
      std::clamp<std::size_t>(pool_size / std::max<std::size_t>(size, 1), 1, most_parts);
  Payloads payloads;
  std::minstd_rand numbers{std::random_device{}()};
  payloads.text_.resize(parts * size);
  for (char& letter : payloads.text_) letter = static_cast<char>('A' + (numbers() % 26));
  for (std::size_t index = 0; index < parts; ++index) payloads.parts_.emplace_back(index * size, size);
  return payloads;
}

Payloads Payloads::from_text(std::string_view text, std::string_view delimiter) {
  Payloads payloads;
  const auto add = [&](std::string_view part) {
    if (part.empty()) return;
    payloads.parts_.emplace_back(payloads.text_.size(), part.size());
    payloads.text_ += part;
  };
  if (delimiter == "\n") {
    LineSplitter lines;
    lines.add(text);
    lines.finish();
    while (const std::optional<std::string_view> line = lines.next()) add(*line);
  } else {
    for (const std::string_view part : admin::split(text, delimiter)) add(part);
  }
  if (payloads.parts_.empty()) throw Error("the --payload-file holds no payload");
  return payloads;
}

std::string_view Payloads::next() {
  const std::size_t number = count_++;
  if (parts_.empty()) return text_ = std::to_string(number);
  const auto [start, size] = parts_[number % parts_.size()];
  return std::string_view{text_}.substr(start, size);
}

report::Table metrics_of(const std::string& statistics) {
  const Json whole = Json::parse(statistics);
  report::Table table{"metrics"};
  for (const auto& [native, java] : client_totals)
    table.add({{"metric", java}, {"value", whole[native].value_or<std::int64_t>(0)}});
  for (const auto& [native, java] : broker_totals) {
    std::int64_t total = 0;
    for (const auto& [name, broker] : whole["brokers"].members())
      total += broker[native].value_or<std::int64_t>(0);
    table.add({{"metric", java}, {"value", total}});
  }
  return table;
}

}  // namespace twinlog::mirror::pipes
