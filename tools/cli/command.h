#pragma once

#include <functional>
#include <map>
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
  bool one_at_a_time = false;  // A vector takes one value, as it is typed, each time the option is given.
  std::string when_alone;      // If set, the option may be given without a value, and then has this one.
};

// A subcommand as plain data, so that only main.cc pays for compiling the parser.
// `run` returns the exit status and owns whatever the arguments point to.
struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Argument> arguments;
  std::function<int()> run;
  int failure_status = 1;                             // For wrong arguments, and for an Error.
  std::map<std::string, int> failure_status_by_flag;  // In its place, if the flag is given.
};

Command mirror_command();
Command gateway_command();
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
Command rescued_command();
Command restore_command();
Command retire_command();
Command history_command();
Command drill_command();
Command broker_command();
Command check_command();
Command import_command();
Command passwd_command();
Command mirror_maker_command();
Command topics_command();
Command produce_command();
Command consume_command();
Command groups_command();
Command configs_command();
Command acls_command();
Command perf_command();
Command reassign_command();
Command quorum_command();

// Every subcommand, in the order of the help text.
std::vector<Command> commands();

}  // namespace twinlog::cli
