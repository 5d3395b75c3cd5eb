#include "tools/kafka_tools/clients/produce.h"

#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/topic_choice.h"
#include "tools/kafka_tools/clients/interruption.h"

namespace twinlog::cli {
namespace {

namespace pipes = mirror::pipes;

struct ProduceOptions : SiteOptions {
  std::string topic;
  std::vector<std::string> format;
  std::string format_file;
  bool sync = false;
};

report::Report produce(const ProduceOptions& options, const Site& site) {
  admin::choose_one_topic(options.topic, "--topic");
  pipes::FormatKeys keys{format_settings(options.format_file, options.format)};
  const pipes::LineParser parser{keys};
  warn_of_unread(keys.unread);
  rdkafka::Config config = pipes::writer_config(site);
  config.try_emplace("batch.size",
                     "16384");  // Java's, which a topic with a low max.message.bytes still takes.
  pipes::Writer writer{site, config, options.topic};
  pipes::catch_interruption();
  pipes::produce_lines(writer, parser, options.sync);
  return {};
}

}  // namespace

Command produce_command() {
  const auto options = std::make_shared<ProduceOptions>();
  const std::vector<Argument> own{
      {"--topic", "The topic to write to. Required.", &options->topic},
      repeatable("--property,--reader-property",
                 "How lines are read: parse.key=true, key.separator=:, parse.headers=true, null.marker=NULL.",
                 options->format),
      {"--reader-config", "A file of such properties.", &options->format_file},
      {"--sync", "Wait for each record before the next.", &options->sync},
      with_optional_value(options->client_key("--compression-codec", "compression.type"), "gzip"),
      options->client_key("--request-required-acks", "acks"),
      options->client_key("--batch-size,--max-partition-memory-bytes", "batch.size"),
      options->client_key("--timeout", "linger.ms"),
      options->client_key("--request-timeout-ms", "request.timeout.ms"),
      options->client_key("--message-send-max-retries", "retries"),
      options->client_key("--retry-backoff-ms", "retry.backoff.ms"),
      options->client_key("--max-memory-bytes", "buffer.memory"),
      options->client_key("--socket-buffer-size", "send.buffer.bytes")};
  return {.name = "produce",
          .summary = "Write each line of standard input to a topic.",
          .example = "twinlog produce --bootstrap-server localhost:9092 --topic orders < orders.txt",
          .arguments = options->with(own, ",--producer.config", ",--producer-property"),
          .run = [options] {
            return options->run(mirror::ClientRole::producer,
                                [&](const Site& site) { return produce(*options, site); });
          }};
}

}  // namespace twinlog::cli
