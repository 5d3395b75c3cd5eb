#include <unistd.h>

#include <atomic>
#include <memory>

#include "common/base/log.h"
#include "common/io/signals.h"
#include "console/http_server.h"
#include "mirror/workers/worker.h"
#include "tools/cli/command.h"

namespace twinlog::cli {
namespace {

struct Options {
  std::string file;
  std::vector<std::string> clusters;
};

mirror::MirrorFile load_and_report(const Options& options) {
  mirror::MirrorFile file = mirror::load_mirror_file(options.file, options.clusters);
  for (const mirror::Problem& problem : file.problems) {
    log::write(problem.severity == mirror::Severity::error ? log::Level::error : log::Level::warning,
               to_string(options.file, problem));
  }
  return file;
}

void reload(const Options& options, const std::optional<Address>& http_listen, mirror::Worker& worker) {
  const mirror::MirrorFile file = load_and_report(options);
  if (file.has_errors()) {
    log::error("{} has errors, so the settings from before stay in force", options.file);
    return;
  }
  if (file.http_listen != http_listen)
    log::warning("http.listen keeps its value until the mirror is restarted");
  worker.apply(file);
  log::info("reloaded {}", options.file);
}

int run(const Options& options) {
  const io::Signals signals{SIGINT, SIGTERM, SIGHUP};
  const mirror::MirrorFile file = load_and_report(options);
  if (file.has_errors()) return 1;

  std::atomic<bool> failed = false;
  {
    mirror::StatusBoard board;
    std::optional<console::HttpServer> http;
    if (file.http_listen) http.emplace(*file.http_listen, board);
    mirror::Worker worker{file, board, [&failed] {
                            failed = true;
                            kill(getpid(), SIGTERM);
                          }};
    constexpr Duration tick{500};
    for (int signal = 0; signal == 0 || signal == SIGHUP; signal = signals.wait_for(tick)) {
      if (signal == SIGHUP) reload(options, file.http_listen, worker);
      worker.follow_orders();
    }
    log::info("the mirror is stopping");
  }
  log::info("the mirror has stopped");
  return failed ? 1 : 0;
}

}  // namespace

Command mirror_command() {
  const auto options = std::make_shared<Options>();
  return {.name = "mirror",
          .summary = "Replicate between the clusters of a MirrorMaker 2 file. SIGHUP reloads it.",
          .example = "twinlog mirror mm2.properties --clusters B",
          .arguments = {{"FILE", "A MirrorMaker 2 properties file.", &options->file, true},
                        {"--clusters", "Run only the flows into these sites, and only their engines.",
                         &options->clusters}},
          .run = [options] { return run(*options); }};
}

}  // namespace twinlog::cli
