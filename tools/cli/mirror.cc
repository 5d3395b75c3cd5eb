#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "common/base/log.h"
#include "common/config/values.h"
#include "console/health.h"
#include "console/status_line.h"
#include "gateway/gateway.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/worker/worker.h"
#include "tools/cli/command.h"
#include "tools/cli/service.h"

namespace twinlog::cli {
namespace {

struct MirrorOptions {
  std::string file;
  std::vector<std::string> clusters;
};

mirror::MirrorFile load_and_report(const MirrorOptions& options) {
  mirror::MirrorFile file = mirror::load_mirror_file(options.file, options.clusters);
  for (const Problem& problem : file.problems) {
    log::write(problem.severity == Severity::error ? log::Level::error : log::Level::warning,
               to_string(options.file, problem));
  }
  return file;
}

MirrorOptions with_environment(MirrorOptions options) {
  const char* variable =
      std::getenv("TWINLOG_CLUSTERS");  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  if (variable == nullptr || !options.clusters.empty()) return options;
  std::string names = variable;
  std::ranges::replace(names, ' ', ',');
  options.clusters = properties::parse_list(names);
  return options;
}

console::ConsoleConfig console_config_of(const MirrorOptions& options, const mirror::MirrorFile& file) {
  return console::console_config_of(std::filesystem::absolute(options.file), file, options.clusters);
}

void reload(const MirrorOptions& options, console::Console& console,
            const std::function<void(const mirror::MirrorFile&)>& apply) {
  const mirror::MirrorFile file = load_and_report(options);
  if (file.has_errors()) {
    log::error("{} has errors, so the settings from before stay in force", options.file);
    return;
  }
  apply(file);
  console.apply(console_config_of(options, file));
  log::info("reloaded {}", options.file);
}

int serve(const MirrorOptions& options, const mirror::MirrorFile& file, Service& service) {
  mirror::StatusRegistry statuses;
  if (file.http.listen) statuses.read_readiness = mirror::read_readiness;
  console::Console console{console_config_of(options, file), statuses, TWINLOG_VERSION};
  mirror::Worker worker{file, statuses, service.on_failure()};
  gateway::Gateways gateways{file, statuses, service.on_failure()};
  const auto apply = [&](const mirror::MirrorFile& changed) {
    worker.apply(changed);
    gateways.apply(changed);
  };
  Service::Duties duties{.name = "mirror",
                         .reload = [&] { reload(options, console, apply); },
                         .look_after =
                             [&] {
                               worker.follow_commands();
                               return console::status_line(statuses.read(), steady_now());
                             }};
  for (const auto& [site, engine] : worker.engines()) duties.engines[site] = engine.get();
  return service.run(console, duties);
}

int run(const MirrorOptions& options) {
  Service service;
  const mirror::MirrorFile file = load_and_report(options);
  if (file.has_errors()) return 1;
  const int status = serve(options, file, service);
  log::info("the mirror has stopped");
  return status;
}

int run_gateways(const MirrorOptions& options) {
  Service service;
  const mirror::MirrorFile file = load_and_report(options);
  if (file.has_errors()) return 1;
  if (file.gateways.empty())
    throw Error(
        "{} gives no flow a gateway; add a line such as A->B.gateway.listeners = PLAINTEXT://host:19000",
        options.file);
  mirror::StatusRegistry statuses;
  console::Console console{console_config_of(options, file), statuses, TWINLOG_VERSION};
  gateway::Gateways gateways{file, statuses, service.on_failure()};
  const auto apply = [&](const mirror::MirrorFile& changed) { gateways.apply(changed); };
  const auto status_line = [&] {
    const std::string faults = console::gateway_faults(statuses.read_gateways());
    return faults.empty() ? "Serving" : faults.substr(0, faults.find('\n'));
  };
  return service.run(
      console,
      {.name = "gateway", .reload = [&] { reload(options, console, apply); }, .look_after = status_line});
}

}  // namespace

Command gateway_command() {
  const auto options = std::make_shared<MirrorOptions>();
  return {
      .name = "gateway",
      .summary = "Serve a mirror file's gateways, whose clients follow a failover, and copy nothing.",
      .example = "twinlog gateway mm2.properties",
      .arguments = {{"FILE", "A mirror file with gateway.listeners.", &options->file, true},
                    {"--clusters", "Serve only those of the flows into these sites.", &options->clusters}},
      .run = [options] { return run_gateways(*options); }};
}

Command mirror_command() {
  const auto options = std::make_shared<MirrorOptions>();
  return {.name = "mirror",
          .summary = "Replicate between the clusters of a MirrorMaker 2 file. SIGHUP reloads it.",
          .example = "twinlog mirror mm2.properties --clusters B",
          .arguments =
              {{"FILE", "A MirrorMaker 2 properties file.", &options->file, true},
               {"--clusters",
                "Run only the flows into these sites, and only their engines. Default: $TWINLOG_CLUSTERS.",
                &options->clusters}},
          .run = [options] { return run(with_environment(*options)); }};
}

}  // namespace twinlog::cli
