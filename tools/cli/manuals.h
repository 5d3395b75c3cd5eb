#pragma once

// Man pages and shell completion, written from the same data as `--help`.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/command.h"

namespace twinlog::cli {

// `all` must outlive the command, and may gain it and others before it runs.
Command manuals_command(std::string description, const std::vector<Command>& all);

// Pages in roff, by file name: twinlog.1, and twinlog-NAME.1 for each command.
std::map<std::string, std::string> man_pages(std::string_view description, std::span<const Command> all);
std::string bash_completion(std::span<const Command> all);
std::string zsh_completion(std::span<const Command> all);

// An option's spellings, such as --groups and --group. A positional argument has none.
std::vector<std::string> spellings(const Argument& argument);
inline bool is_flag(const Argument& argument) { return std::holds_alternative<bool*>(argument.target); }
inline bool is_repeatable(const Argument& argument) {
  return std::holds_alternative<std::vector<std::string>*>(argument.target);
}
// The first sentence of a command's summary, without its full stop.
std::string headline(const Command& command);

}  // namespace twinlog::cli
