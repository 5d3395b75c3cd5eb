#include "tools/cli/installed_names.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "common/base/error.h"

namespace twinlog::cli {
namespace {

constexpr auto names = std::to_array<InstalledName>({
    {"connect-mirror-maker", "mirror", "mirrorMaker.out"},
    {"kafka-mirror-maker", "mirror-maker", ""},
});

int open_file(const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0644);
  if (descriptor < 0) throw Error("cannot open {}: {}", path, std::generic_category().message(errno));
  return descriptor;
}

}  // namespace

std::span<const InstalledName> installed_names() { return names; }

const InstalledName* find_installed_name(std::string_view program_path) {
  std::string_view name = program_path.substr(program_path.rfind('/') + 1);
  if (name.ends_with(".sh")) name.remove_suffix(3);
  const auto* found = std::ranges::find(names, name, &InstalledName::name);
  return found == names.end() ? nullptr : found;
}

void become_daemon(std::string_view log_name) {
  const char* chosen = std::getenv("LOG_DIR");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  const std::filesystem::path directory = chosen != nullptr && *chosen != '\0' ? chosen : "logs";
  std::error_code reported_by_open;
  std::filesystem::create_directories(directory, reported_by_open);
  const int log = open_file(directory / log_name, O_WRONLY | O_CREAT | O_APPEND);
  const int nothing = open_file("/dev/null", O_RDONLY);
  if (daemon(1, 1) != 0)
    throw Error("cannot start a background process: {}", std::generic_category().message(errno));
  dup2(nothing, STDIN_FILENO);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  close(nothing);
  close(log);
}

}  // namespace twinlog::cli
