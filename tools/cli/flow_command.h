#pragma once

// What the commands that work on a mirror file's flows share.

#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/status/chosen_flows.h"
#include "tools/cli/command.h"

namespace twinlog::cli {

struct FlowOptions {
  std::string file;
  std::string from;
  std::string to;
  std::string topics = ".*";
  std::string groups = ".*";
  bool json = false;
  bool dry_run = false;
  bool yes = false;

  // `more` comes after the file, the sites and the filters.
  std::vector<Argument> looking(const std::vector<Argument>& more = {});
  // The same, with --dry-run and --yes.
  std::vector<Argument> acting(const std::vector<Argument>& more = {});

  [[nodiscard]] mirror::FlowLoader loader() const;
  [[nodiscard]] mirror::FlowName sites() const { return {from, to}; }
  [[nodiscard]] mirror::Choice choice() const;
  void print(const report::Report& output) const { report::print(output, json); }
};

// Shows the plan and asks. Throws Error unless the response is yes.
void confirm(const report::Report& plan);
// The user at this terminal, who is asked once, unless --yes or --dry-run answers.
mirror::Operator operator_of(const FlowOptions& options);

// Runs a step that may be repeated, again after faults that pass, and prints its report.
void run_and_print(const FlowOptions& options, const mirror::FlowLoader& loader,
                   const std::function<Task<report::Report>()>& step);
// Runs a task. If an embedded site is not running, the error says how to start it.
void run_on_sites(const mirror::FlowLoader& loader, Task<> task);

// Each throws Error that names the option.
Duration duration_of(const std::string& text, std::string_view option);
Timestamp time_of(const std::string& text, std::string_view option);
std::optional<std::int32_t> partition_of(long number);

}  // namespace twinlog::cli
