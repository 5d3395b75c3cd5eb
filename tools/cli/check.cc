#include <fmt/core.h>

#include <memory>

#include "mirror/ops/check/inspect_sites.h"
#include "mirror/ops/check/report.h"
#include "tools/cli/command.h"

namespace twinlog::cli {
namespace {

struct CheckOptions {
  std::string file;
  std::vector<std::string> clusters;
  bool connect = false;
  bool json = false;
  bool quiet = false;
};

int run(const CheckOptions& options) {
  mirror::Report report{.path = options.file,
                        .file = mirror::load_mirror_file(options.file, options.clusters)};
  if (options.connect && !report.file.has_errors()) report.preview = mirror::inspect_sites(report.file);
  if (options.json) {
    fmt::print("{}", mirror::json_text(report));
  } else if (options.quiet) {
    fmt::print(stderr, "{}", mirror::problems_text(report));
  } else {
    fmt::print("{}", mirror::full_text(report));
  }
  return report.file.has_errors() ? 1 : 0;
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  return {.name = "check",
          .summary = "Explain a mirror file: its flows, and each problem with its cure. Writes nothing.",
          .example = "twinlog check mm2.properties --connect",
          .arguments = {{"FILE", "A MirrorMaker 2 properties file.", &options->file, true},
                        {"--clusters", "Only the flows into, and the engines of, these sites.",
                         &options->clusters},
                        {"--connect",
                         "Also log in to the sites: show what would be copied, and which ACLs are missing.",
                         &options->connect},
                        {"--json", "Print the report as JSON.", &options->json},
                        {"--quiet", "Print only the problems, on standard error.", &options->quiet}},
          .run = [options] { return run(*options); }};
}

}  // namespace twinlog::cli
