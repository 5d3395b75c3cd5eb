#pragma once

// What the commands that work on a mirror file's flows share.

#include <list>

#include "mirror/config/flow_loader.h"
#include "mirror/orders/delivery.h"
#include "mirror/status/picture.h"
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
  [[nodiscard]] mirror::Choice choice() const;
  void print(const report::Sheet& sheet) const;
};

// Shows the plan and asks, unless --yes or --dry-run answers. It asks only once.
mirror::Approve approval(const FlowOptions& options);

// Runs a step that may be repeated, again after faults that pass, and prints its sheet.
void run_and_print(const FlowOptions& options, const mirror::FlowLoader& loader,
                   const std::function<Task<report::Sheet>()>& step);
// Runs a task. If an embedded site is not running, the error says how to start it.
void run_on_sites(const mirror::FlowLoader& loader, Task<> task);
// The same for a failure that is only reported.
std::string with_cure(const mirror::FlowLoader& loader, std::string failure);

// The chosen flows, and the way home of each that is reversed. Their sources get only a short time to answer.
// A flow whose target does not answer is left out, with a line in `failures`, unless that leaves none.
Task<std::list<mirror::FlowContext>> open_flows(const FlowOptions& options, const mirror::FlowLoader& loader,
                                                std::vector<std::string>& failures);

// One flow that the file enables, without its source's secrets, or else the way home of one.
mirror::FlowSettings load_either_way(const FlowOptions& options, const mirror::FlowLoader& loader);

// Each throws Error that names the option.
Duration duration_of(const std::string& text, std::string_view option);
Timestamp time_of(const std::string& text, std::string_view option);
std::optional<std::int32_t> partition_of(long number);

}  // namespace twinlog::cli
