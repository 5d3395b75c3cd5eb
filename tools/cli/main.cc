#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "tools/cli/command.h"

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
}

int run(int argc, char** argv) {
  CLI::App app{"Replicates Kafka clusters from a MirrorMaker 2 file, and serves as a Kafka broker.",
               "twinlog"};
  app.set_version_flag("--version", "twinlog " TWINLOG_VERSION);
  app.footer("Example:\n  twinlog mirror mm2.properties");
  app.require_subcommand(1);
  const std::vector<Command> all = commands();
  for (const Command& command : all) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->footer("Example:\n  " + command.example);
    for (const Argument& argument : command.arguments) declare(*subcommand, argument);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }
  for (const Command& command : all) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  return 1;
}

}  // namespace
}  // namespace twinlog::cli

int main(int argc, char** argv) {
  // A peer that hangs up must fail one write, not the process.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    return twinlog::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "twinlog: " << error.what() << '\n';
    return 1;
  }
}
