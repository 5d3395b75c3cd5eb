#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace twinlog::cli {

// Where an argument's value goes. A bool is a flag; a vector takes one or more values.
using ArgumentTarget = std::variant<bool*, std::string*, long*, std::vector<std::string>*>;

struct Argument {
  std::string name;  // "FILE" is positional, "--clusters" an option.
  std::string help;
  ArgumentTarget target;
  bool required = false;
};

// A subcommand as plain data, so that only main.cc pays for compiling the parser.
// `run` returns the exit status and owns whatever the arguments point to.
struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Argument> arguments;
  std::function<int()> run;
  int failure_status = 1;  // For wrong arguments, and for an Error.
};

Command mirror_command();
Command reset_command();
Command status_command();
Command offsets_command();
Command verify_command();
Command pause_command();
Command resume_command();
Command skip_command();
Command failover_command();
Command reverse_command();
Command failback_command();
Command drill_command();
Command broker_command();
Command check_command();
Command mirror_maker_command();

// Every subcommand, in the order of the help text.
std::vector<Command> commands();

}  // namespace twinlog::cli
