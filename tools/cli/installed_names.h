#pragma once

// The names of Kafka's scripts, under which the program is installed too. CMakeLists.txt makes the links.

#include <span>
#include <string>
#include <string_view>

namespace twinlog::cli {

struct InstalledName {
  std::string_view name;        // With or without ".sh".
  std::string_view subcommand;  // What it stands for.
  std::string_view daemon_log;  // Where "-daemon" sends the log. Empty if the script has no such option.
};

std::span<const InstalledName> installed_names();

// Null for any other path, such as that of twinlog itself.
const InstalledName* find_installed_name(std::string_view program_path);

// Goes on in a background process whose output is appended to `log_name` in $LOG_DIR, or else in ./logs.
// The calling process exits with status 0. Call it before any other thread starts.
void become_daemon(std::string_view log_name);

}  // namespace twinlog::cli
