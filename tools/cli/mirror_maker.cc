#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <memory>

#include "common/base/log.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/io/signals.h"
#include "mirror/config/client_file.h"
#include "tools/cli/command.h"
#include "tools/mirror_maker1/stream.h"

namespace twinlog::cli {
namespace {

namespace maker1 = mirror::maker1;

constexpr int aborted_status = 255;  // The old tool's.
constexpr Duration stop_timeout{10'000};
constexpr long longest_commit_interval = 86'400'000;

struct MirrorMakerOptions {
  std::vector<std::string> consumer_files;
  std::string producer_file;
  std::string include;
  std::string whitelist;
  std::string blacklist;
  long streams = 1;
  long commit_interval_ms = 60'000;
  std::string abort_on_failure = "true";
  std::string handler;
  std::string listener;
  std::string ignored_text;
  bool ignored_flag = false;
  bool version = false;
};

// Logs the file's problems, and notes whether any is an error.
auto read_file(const std::string& path, auto reader, bool& failed) {
  std::vector<Problem> problems;
  try {
    auto result = reader(properties::read_file(path), path, problems);
    for (const Problem& problem : problems) fmt::print(stderr, "{}\n", to_string(path, problem));
    failed |= mirror::has_errors(problems);
    return result;
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::syntax)) throw;
    throw Error("{}:{}: {}", path, fault.line(), fault.what());
  }
}

void check_flags(const MirrorMakerOptions& options) {
  if (options.consumer_files.empty() || options.producer_file.empty()) {
    throw Error("--consumer.config and --producer.config are both required");
  }
  for (const std::string& java_class : {options.handler, options.listener}) {
    if (!java_class.empty())
      throw Error("Twinlog has no equivalent of the Java class {}; `twinlog mirror` has transforms",
                  java_class);
  }
  if (options.streams < 1 || options.streams > maker1::max_streams)
    throw Error("--num.streams must be 1 to {}", maker1::max_streams);
  if (options.commit_interval_ms < 0) throw Error("--offset.commit.interval.ms must not be negative");
  if (!properties::parse_boolean(options.abort_on_failure))
    throw Error("--abort.on.send.failure must be true or false");
}

std::optional<maker1::Job> read_job(const MirrorMakerOptions& options) {
  check_flags(options);
  maker1::Job job{
      .topics = maker1::read_topic_filter(options.include.empty() ? options.whitelist : options.include,
                                          options.blacklist),
      .streams = options.streams,
      .commit_interval = Duration{std::clamp(options.commit_interval_ms, 10L, longest_commit_interval)},
      .aborts_on_refusal = *properties::parse_boolean(options.abort_on_failure)};
  bool failed = false;
  for (const std::string& path : options.consumer_files)
    job.sources.push_back(read_file(path, maker1::read_source, failed));
  job.target = read_file(options.producer_file, maker1::read_target, failed);
  return failed ? std::nullopt : std::optional{std::move(job)};
}

int run(const MirrorMakerOptions& options) {
  if (options.version) {
    fmt::print("twinlog {}\n", TWINLOG_VERSION);
    return 0;
  }
  const std::optional<maker1::Job> job = read_job(options);
  if (!job) return 1;

  const io::Signals signals{SIGINT, SIGTERM};
  std::atomic<bool> aborted = false;
  const auto stream = [&](const std::stop_token& stop, const maker1::Source* source, long number) {
    try {
      maker1::run_stream(*job, *source, number, stop);
    } catch (const std::exception& failure) {
      log::error("{}", failure.what());
      aborted = true;
      kill(getpid(), SIGTERM);
    }
  };
  std::stop_source stop;
  std::vector<std::future<void>> streams;
  for (const maker1::Source& source : job->sources) {
    for (long number = 0; number < job->streams; ++number) {
      streams.push_back(std::async(std::launch::async, stream, stop.get_token(), &source, number));
    }
  }
  static_cast<void>(signals.wait());
  log::info("stopping, and committing the groups' offsets");
  stop.request_stop();
  const Instant deadline = steady_now() + stop_timeout;
  const bool ended = std::ranges::all_of(streams, [&](const std::future<void>& running) {
    return running.wait_until(deadline) == std::future_status::ready;
  });
  const int status = aborted ? aborted_status : 0;
  if (ended) return status;
  log::warning(
      "a source does not respond; what was copied from it since the last commit will be copied again");
  std::_Exit(status);  // Nothing interrupts librdkafka's wait for a coordinator.
}

}  // namespace

Command mirror_maker_command() {
  const auto options = std::make_shared<MirrorMakerOptions>();
  return {.name = "mirror-maker",
          .summary = "Copy topics as MirrorMaker 1 does, with its flags and files.",
          .example =
              "twinlog mirror-maker --consumer.config source.properties --producer.config target.properties "
              "--include 'orders.*'",
          .arguments = {{"--consumer.config",
                         "A source's client file, with group.id. Required; repeat it for more sources.",
                         &options->consumer_files},
                        {"--producer.config", "The target's client file. Required.", &options->producer_file},
                        {"--include", "A Java regex for the topics to copy. Commas mean 'or'.",
                         &options->include},
                        {"--whitelist", "The older name of --include.", &options->whitelist},
                        {"--blacklist", "A Java regex for the topics to leave out.", &options->blacklist},
                        {"--num.streams", "Members of each source's group (1).", &options->streams},
                        {"--offset.commit.interval.ms", "How often offsets are committed (60000).",
                         &options->commit_interval_ms},
                        {"--abort.on.send.failure", "false drops a record that the target refuses (true).",
                         &options->abort_on_failure},
                        {"--message.handler", "Refused: Twinlog runs no Java classes.", &options->handler},
                        {"--consumer.rebalance.listener", "Refused likewise.", &options->listener},
                        {"--message.handler.args", "No effect.", &options->ignored_text},
                        {"--rebalance.listener.args", "No effect.", &options->ignored_text},
                        {"--new.consumer", "No effect.", &options->ignored_flag},
                        {"--version", "Print the version and exit.", &options->version}},
          .run = [options] { return run(*options); }};
}

}  // namespace twinlog::cli
