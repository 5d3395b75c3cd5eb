#include "mirror/import/import.h"

#include <fmt/core.h>

#include <memory>

#include "common/config/properties.h"
#include "tools/cli/command.h"

namespace twinlog::cli {
namespace {

struct ImportArguments {
  std::vector<std::string> paths;
  mirror::ImportOptions options;
};

int run(const ImportArguments& arguments) {
  if (arguments.options.for_helm &&
      arguments.options.secrets_directory != mirror::ImportOptions{}.secrets_directory)
    throw Error("the chart mounts secrets in a place of its own; leave --secrets out");
  std::vector<mirror::ImportFile> files;
  files.reserve(arguments.paths.size());
  for (const std::string& path : arguments.paths) files.push_back({path, properties::read_file(path)});
  const mirror::Imported imported = mirror::import_files(files, arguments.options);
  for (const std::string& note : imported.notes) fmt::print(stderr, "note: {}\n", note);
  fmt::print("{}", imported.text);
  return 0;
}

}  // namespace

Command import_command() {
  const auto arguments = std::make_shared<ImportArguments>();
  return {
      .name = "import",
      .summary = "Print a mirror file for Kafka Connect's connectors or Strimzi's KafkaMirrorMaker2.",
      .example = "twinlog import source.json checkpoint.json connect-distributed.properties > mm2.properties",
      .arguments = {{"FILE",
                     "Connectors as JSON or properties, a Connect worker's properties, or Strimzi's YAML.",
                     &arguments->paths, true},
                    {"--secrets", "Where each secret has a directory. Default: /etc/twinlog/secrets.",
                     &arguments->options.secrets_directory},
                    {"--helm", "Print values for Twinlog's Helm chart instead.",
                     &arguments->options.for_helm}},
      .run = [arguments] { return run(*arguments); }};
}

}  // namespace twinlog::cli
