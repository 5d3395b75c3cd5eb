#include "tools/kafka_tools/clients/perf.h"

#include <algorithm>
#include <iostream>

#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/topic_choice.h"
#include "tools/kafka_tools/clients/lines.h"

namespace twinlog::cli {
namespace {

namespace pipes = mirror::pipes;

struct PerfOptions : SiteOptions {
  std::string topic;
  std::string records;
  std::string record_size;
  std::string payload_file;
  std::string payload_delimiter;
  bool payload_monotonic = false;
  std::string throughput;
  bool consume = false;
  std::string messages;
  bool from_latest = false;
  std::string timeout_ms;
  std::string interval_ms;
  bool prints_metrics = false;
  std::vector<std::string> producer_properties;

  [[nodiscard]] bool reads() const { return consume || !messages.empty(); }
};

pipes::Trial trial_of(const PerfOptions& options, const std::vector<Argument>& own) {
  admin::choose_one_topic(options.topic, "--topic");
  const std::string count_option = one_of(own, "--num-records --messages");
  pipes::Trial trial{.topic = options.topic,
                     .records = admin::parse_number(options.records + options.messages, count_option, 1),
                     .wants_metrics = options.prints_metrics,
                     .show_progress = [&options](const std::string& line) {
                       (options.json ? std::cerr : std::cout) << line << '\n' << std::flush;
                     }};
  if (const auto interval = number_of(options.interval_ms, "--reporting-interval", 1, admin::max_int32))
    trial.progress_interval = Duration{*interval};
  return trial;
}

pipes::Payloads payloads_of(const PerfOptions& options) {
  if (options.payload_monotonic) return pipes::Payloads::counting();
  if (const auto size = number_of(options.record_size, "--record-size", 0, pipes::max_line_size))
    return pipes::Payloads::random(static_cast<std::size_t>(*size));
  const std::string& delimiter = options.payload_delimiter;
  return pipes::Payloads::from_text(properties::read_file(options.payload_file),
                                    delimiter.empty() || delimiter == "\\n" ? "\n" : delimiter);
}

report::Report measure(const PerfOptions& options, const std::vector<Argument>& own, Site site) {
  const std::string shared = "--topic --num-records --reporting-interval --print-metrics ";
  const pipes::Trial trial = trial_of(options, own);
  if (options.reads()) {
    allow_only(own, "--consume", shared + "--messages --group --from-latest --fetch-size --timeout");
    site.properties["auto.offset.reset"] = options.from_latest ? "latest" : "earliest";
    const Duration silence{number_of(options.timeout_ms, "--timeout", 1, admin::max_int32).value_or(10'000)};
    return pipes::measure_reading(site, trial, silence);
  }
  const std::string payload_option = one_of(own, "--record-size --payload-file --payload-monotonic");
  allow_only(own, payload_option,
             shared + (options.payload_file.empty() ? "--throughput" : "--throughput --payload-delimiter"));
  const std::int64_t rate = number_of(options.throughput, "--throughput", -1).value_or(-1);
  if (rate == 0) throw Error("--throughput takes records a second, or -1 for no limit");
  return pipes::measure_writing(site, trial, payloads_of(options),
                                rate > 0 ? std::optional{rate} : std::nullopt);
}

}  // namespace

Command perf_command() {
  const auto options = std::make_shared<PerfOptions>();
  const std::vector<Argument> own{
      {"--topic", "The topic. Required.", &options->topic},
      {"--num-records", "How many records.", &options->records},
      {"--record-size", "Write values of this many random letters.", &options->record_size},
      {"--payload-file", "Or the lines of this file, in turn.", &options->payload_file},
      {"--payload-delimiter", "What separates them, if not line ends.", &options->payload_delimiter},
      {"--payload-monotonic", "Or the numbers from 0 up.", &options->payload_monotonic},
      {"--throughput", "At most this many records a second. Default: -1, no limit.", &options->throughput},
      {"--consume", "Measure reading in place of writing.", &options->consume},
      {"--messages", "Short for --consume --num-records.", &options->messages},
      {"--group", "Read as a member of this group. Default: no group.",
       &options->keys_of_options["group.id"]},
      {"--from-latest", "Read only new records.", &options->from_latest},
      options->client_key("--fetch-size", "max.partition.fetch.bytes"),
      {"--timeout", "Give up when no record has come for this many milliseconds (10000).",
       &options->timeout_ms},
      {"--reporting-interval", "Milliseconds between lines of progress (5000).", &options->interval_ms},
      {"--print-metrics", "Show the client's counters at the end.", &options->prints_metrics}};
  std::vector<Argument> arguments = options->with(own, ",--producer.config,--consumer.config");
  arguments.push_back({"--producer-props", "Any number of KEY=VALUE, as in --command-property.",
                       &options->producer_properties});
  arguments.push_back(options->json_argument());
  return {.name = "perf",
          .summary = "Measure how fast a site takes or gives records.",
          .example =
              "twinlog perf --bootstrap-server localhost:9092 --topic test --num-records 1000000 "
              "--record-size 1000 --throughput -1",
          .arguments = std::move(arguments),
          .run = [options, own] {
            std::ranges::copy(options->producer_properties, std::back_inserter(options->client_properties));
            return options->run(
                options->reads() ? mirror::ClientRole::consumer : mirror::ClientRole::producer,
                [&](const Site& site) { return measure(*options, own, site); });
          }};
}

}  // namespace twinlog::cli
