#include "tools/kafka_tools/clients/perf.h"

#include "common/base/error.h"
#include "tools/kafka_tools/clients/interruption.h"
#include "tools/kafka_tools/clients/reader.h"
#include "tools/kafka_tools/clients/writer.h"

namespace twinlog::mirror::pipes {
namespace {

constexpr Duration step{100};

rdkafka::Config tuning_for(const Trial& trial) {
  return {{"statistics.interval.ms", trial.wants_metrics ? "250" : "0"}};
}

// The whole run, and the time since progress was last shown.
struct Tallies {
  Tally whole;
  Tally recent;

  void start(Instant now) { whole.since = recent.since = now; }
  void add(std::size_t bytes) {
    for (Tally* tally : {&whole, &recent}) {
      ++tally->records;
      tally->bytes += static_cast<std::int64_t>(bytes);
    }
  }
  void show_if_due(const Trial& trial, Instant now, std::string (*line_of)(const Tally&, Instant)) {
    if (now - recent.since < trial.progress_interval) return;
    trial.show_progress(line_of(recent, now) + '.');
    recent = {.since = now};
  }
};

std::string sent_line(const Tally& tally, Instant now) {
  return fmt::format("{}, {:.2f} ms avg latency, {:.2f} ms max latency", tally.rates("sent", now),
                     tally.latencies.mean_ms(), tally.latencies.max_ms());
}

std::string read_line(const Tally& tally, Instant now) { return tally.rates("read", now); }

report::Report report_of(const Tally& tally, Instant end) {
  return {.facts = {{"records", tally.records},
                    {"bytes", tally.bytes},
                    {"seconds", std::chrono::duration<double>{end - tally.since}.count()},
                    {"records_per_second", tally.records_per_second(end)},
                    {"mb_per_second", tally.megabytes_per_second(end)}}};
}

// Statistics come on a timer, and the first to arrive may have been taken before the run ended.
void add_metrics(rdkafka::Handle& handle, const std::function<void()>& poll, report::Report& output) {
  constexpr Duration timeout{5'000};
  const Instant deadline = steady_now() + timeout;
  for (int fresh = -1; steady_now() < deadline; poll()) {
    const std::string statistics = handle.take_statistics();
    if (statistics.empty() || ++fresh < 2) continue;
    output.tables.push_back(metrics_of(statistics));
    return;
  }
  output.warnings.emplace_back("the client gave no metrics");
}

}  // namespace

report::Report measure_writing(const client::SiteSettings& site, const Trial& trial, Payloads payloads,
                               std::optional<std::int64_t> records_per_second) {
  rdkafka::Config config = writer_config(site);
  config.merge(tuning_for(trial));
  Tallies tallies;
  Writer writer{site, config, trial.topic, [&](std::chrono::microseconds latency, std::size_t bytes) {
                  tallies.add(bytes);
                  for (Tally* tally : {&tallies.whole, &tallies.recent}) tally->latencies.add(latency);
                }};
  catch_interruption();
  tallies.start(steady_now());
  while (writer.given() < trial.records && !writer.failure() && !is_interrupted()) {
    const Instant now = steady_now();
    tallies.show_if_due(trial, now, sent_line);
    const std::chrono::duration<double> due{records_per_second ? static_cast<double>(writer.given()) /
                                                                     static_cast<double>(*records_per_second)
                                                               : 0};
    const Duration early = std::chrono::ceil<Duration>(due - (now - tallies.whole.since));
    if (early <= Duration{0}) writer.write({.value = payloads.next()});
    writer.poll(std::clamp(early, Duration{0}, step));
  }
  writer.flush();

  const Instant end = steady_now();
  const Latencies& latencies = tallies.whole.latencies;
  report::Report output = report_of(tallies.whole, end);
  output.summary = sent_line(tallies.whole, end);
  output.facts.emplace_back("latency_avg_ms", latencies.mean_ms());
  output.facts.emplace_back("latency_max_ms", latencies.max_ms());
  for (const std::int64_t thousandths : {500, 950, 990, 999}) {
    const std::int64_t latency = latencies.percentile_ms(thousandths);
    output.summary += fmt::format(", {} ms {:g}th", latency, static_cast<double>(thousandths) / 10);
    output.facts.emplace_back(
        fmt::format("latency_p{}_ms", thousandths % 10 == 0 ? thousandths / 10 : thousandths), latency);
  }
  output.summary += '.';
  if (const auto& failure = writer.failure())
    output.failures.push_back(fmt::format("record {} is not written: {}", failure->number, failure->cause));
  if (trial.wants_metrics) add_metrics(writer.handle(), [&] { writer.poll(step); }, output);
  return output;
}

report::Report measure_reading(const client::SiteSettings& site, const Trial& trial, Duration max_silence) {
  Reader reader{site, {.topics = {.names = {trial.topic}}, .tuning = tuning_for(trial)}};
  catch_interruption();
  const Instant start = steady_now();
  Instant last_heard = start;
  Tallies tallies;
  tallies.start(start);
  while (tallies.whole.records < trial.records && !is_interrupted()) {
    const rdkafka::Message message = reader.take(step);
    const Instant now = steady_now();
    if (message && message.kind() == rdkafka::Message::Kind::record) {
      if (tallies.whole.records == 0) tallies.start(now);
      const records::Record record = message.record();
      tallies.add(record.key.value_or("").size() + record.value.value_or("").size());
      reader.mark(message);
      last_heard = now;
    } else if (now - last_heard >= max_silence) {
      break;
    }
    tallies.show_if_due(trial, now, read_line);
  }
  reader.commit();

  report::Report output = report_of(tallies.whole, last_heard);
  const std::int64_t wait_ms = std::chrono::floor<Duration>(tallies.whole.since - start).count();
  output.facts.emplace_back("first_record_ms", wait_ms);
  output.summary = fmt::format("{}, {} ms to the first.", read_line(tallies.whole, last_heard), wait_ms);
  if (tallies.whole.records < trial.records && !is_interrupted()) {
    output.failures.push_back(fmt::format("only {} of {} records came; write more, or raise --timeout",
                                          tallies.whole.records, trial.records));
  }
  if (trial.wants_metrics) add_metrics(reader.handle(), [&] { reader.take(step); }, output);
  return output;
}

}  // namespace twinlog::mirror::pipes
