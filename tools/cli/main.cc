#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "tools/cli/command.h"
#include "tools/cli/installed_names.h"
#include "tools/cli/manuals.h"

namespace twinlog::cli {
namespace {

void declare(CLI::App& app, const Argument& argument) {
  CLI::Option* option = std::visit(
      [&]<class Value>(Value* target) {
        if constexpr (std::is_same_v<Value, bool>) {
          return app.add_flag(argument.name, *target, argument.help);
        } else {
          return app.add_option(argument.name, *target, argument.help);
        }
      },
      argument.target);
  option->required(argument.required);
  if (argument.one_at_a_time) option->allow_extra_args(false);
  if (!argument.when_alone.empty()) option->expected(0, 1)->default_str(argument.when_alone);
}

int failure_status_of(const Command& command, const std::vector<std::string>& arguments) {
  for (const auto& [flag, status] : command.failure_status_by_flag) {
    if (std::ranges::count(arguments, flag) > 0) return status;
  }
  return command.failure_status;
}

int run(std::vector<std::string> arguments) {
  CLI::App app{"Replicates Kafka clusters from a MirrorMaker 2 file, and serves as a Kafka broker.",
               "twinlog"};
  app.set_version_flag("--version", "twinlog " TWINLOG_VERSION);
  app.footer("Example:\n  twinlog mirror mm2.properties");
  app.require_subcommand(1);
  std::vector<Command> all = commands();
  all.push_back(manuals_command(app.get_description(), all));
  for (const Command& command : all) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->footer("Example:\n  " + command.example);
    for (const Argument& argument : command.arguments) declare(*subcommand, argument);
  }
  const auto named = std::ranges::find(all, arguments.empty() ? "" : arguments.front(), &Command::name);
  const int failure_status = named == all.end() ? 1 : failure_status_of(*named, arguments);
  try {
    std::ranges::reverse(arguments);  // As CLI11 takes them.
    app.parse(arguments);
    return named == all.end() ? failure_status : named->run();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : failure_status;
  } catch (const std::exception& error) {
    std::cerr << "twinlog: " << error.what() << '\n';
    return failure_status;
  }
}

std::vector<std::string> after(std::vector<std::string> first, const std::vector<std::string>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

int run_as(std::string_view program_path, std::vector<std::string> arguments) {
  const InstalledName* script = find_installed_name(program_path);
  if (script == nullptr) return run(std::move(arguments));
  if (!script->daemon_log.empty() && !arguments.empty() && arguments.front() == "-daemon") {
    arguments.erase(arguments.begin());
    // A wrong file is refused while somebody is still there to see it.
    if (const int status = run(after({"check", "--quiet"}, arguments)); status != 0) return status;
    become_daemon(script->daemon_log);
  }
  return run(after({std::string{script->subcommand}}, arguments));
}

}  // namespace
}  // namespace twinlog::cli

// Left alone, jemalloc hands the buffers of large messages back to the kernel at once, and every page then
// faults again.
const char* malloc_conf = "oversize_threshold:0";

int main(int argc, char** argv) {
  // A peer that hangs up must fail one write, not the process.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A file at its size limit is a failed write.
  try {
    return twinlog::cli::run_as(argv[0], {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "twinlog: " << error.what() << '\n';
    return 1;
  }
}
