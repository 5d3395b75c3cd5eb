#include "tools/kafka_tools/clients/consume.h"

#include <unistd.h>

#include <iostream>

#include "tools/cli/site_command.h"
#include "tools/kafka_tools/clients/interruption.h"

namespace twinlog::cli {
namespace {

namespace pipes = mirror::pipes;

struct ConsumeOptions : SiteOptions {
  std::string topic;
  std::string include;
  std::string partition;
  std::string offset;
  bool from_beginning = false;
  std::string max_messages;
  std::string timeout_ms;
  std::vector<std::string> format;
  std::string format_file;
  std::string formatter;
  std::string key_deserializer;
  std::string value_deserializer;
  bool skips_on_error = false;
};

pipes::Printer printer_of(const ConsumeOptions& options) {
  if (!options.formatter.empty() && !options.formatter.ends_with("DefaultMessageFormatter"))
    throw Error("--formatter: Twinlog runs no Java classes; choose what is printed with --property");
  pipes::FormatKeys keys{format_settings(options.format_file, options.format)};
  if (!options.key_deserializer.empty()) keys.unread["key.deserializer"] = options.key_deserializer;
  if (!options.value_deserializer.empty()) keys.unread["value.deserializer"] = options.value_deserializer;
  pipes::Printer printer{keys, isatty(STDOUT_FILENO) != 0};
  warn_of_unread(keys.unread);
  return printer;
}

// -1 means no limit, as in Kafka's tool.
pipes::Consuming limits_of(const ConsumeOptions& options) {
  pipes::Consuming limits{.skips_unprintable = options.skips_on_error};
  const std::int64_t records = number_of(options.max_messages, "--max-messages", -1).value_or(-1);
  const std::int64_t silence_ms =
      number_of(options.timeout_ms, "--timeout-ms", -1, admin::max_int32).value_or(-1);
  if (records >= 0) limits.max_records = records;
  if (silence_ms >= 0) limits.max_silence = Duration{silence_ms};
  return limits;
}

report::Report consume(const ConsumeOptions& options, const std::vector<Argument>& own, Site site) {
  one_of(own, "--topic --include");
  at_most_one_of(own, "--partition --include");
  at_most_one_of(own, "--partition --group");
  at_most_one_of(own, "--offset --from-beginning");
  pipes::Reading reading{.topics = options.topic.empty() ? admin::choose_topics(options.include, "--include")
                                                         : admin::choose_one_topic(options.topic, "--topic")};
  if (const auto index = number_of(options.partition, "--partition", 0, admin::max_int32))
    reading.partition = static_cast<std::int32_t>(*index);
  if (!options.offset.empty() && !reading.partition) throw Error("--offset needs --partition");
  if (options.offset == "earliest" || options.offset == "latest") {
    site.properties["auto.offset.reset"] = options.offset;
  } else {
    reading.offset =
        Offset{number_of(options.offset, "--offset, if not earliest or latest,", 0).value_or(-1)};
  }
  if (options.from_beginning) site.properties["auto.offset.reset"] = "earliest";
  const pipes::Printer printer = printer_of(options);
  const pipes::Consuming limits = limits_of(options);

  pipes::Reader reader{site, std::move(reading)};
  pipes::catch_interruption();
  const std::int64_t count = pipes::print_records(reader, printer, limits);
  std::cerr << "Processed a total of " << count << " messages\n";
  return {};
}

}  // namespace

Command consume_command() {
  const auto options = std::make_shared<ConsumeOptions>();
  const std::vector<Argument> own{
      {"--topic", "The topic to read.", &options->topic},
      {"--include,--whitelist", "Or else regular expressions for topics, separated by commas.",
       &options->include},
      {"--from-beginning", "Start at the oldest record, unless the group has a committed offset.",
       &options->from_beginning},
      {"--group", "Read as a member of this group, and commit. Default: no group.",
       &options->keys_of_options["group.id"]},
      {"--partition", "Read only this partition.", &options->partition},
      {"--offset", "Start there at a number, earliest or latest.", &options->offset},
      {"--max-messages", "Stop after this many records.", &options->max_messages},
      {"--timeout-ms", "Stop when no record has come for this long.", &options->timeout_ms},
      {"--isolation-level",
       "read_committed leaves out aborted and open transactions. Default: read_uncommitted.",
       &options->keys_of_options["isolation.level"]},
      repeatable(
          "--property,--formatter-property",
          "What is printed: print.key=true, print.offset, print.timestamp, print.headers, key.separator=:.",
          options->format),
      {"--formatter-config", "A file of such properties.", &options->format_file},
      {"--formatter", "Only Kafka's DefaultMessageFormatter.", &options->formatter},
      {"--key-deserializer", "Kafka's String, Short, Integer, Long or DoubleDeserializer.",
       &options->key_deserializer},
      {"--value-deserializer", "Likewise.", &options->value_deserializer},
      {"--skip-message-on-error", "Pass over a record that cannot be printed.", &options->skips_on_error}};
  return {.name = "consume",
          .summary = "Print a topic's records.",
          .example = "twinlog consume mm2.properties --site B --topic A.orders --from-beginning",
          .arguments = options->with(own, ",--consumer.config", ",--consumer-property"),
          .run = [options, own] {
            return options->run(mirror::ClientRole::consumer,
                                [&](const Site& site) { return consume(*options, own, site); });
          }};
}

}  // namespace twinlog::cli
