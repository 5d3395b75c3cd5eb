#include "mirror/ops/commands/holds.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct SkipOptions : FlowOptions {
  long partition = -1;
  long offset = -1;
};

Task<report::Report> order(const SkipOptions& options, const mirror::FlowLoader& loader,
                           const mirror::Operator& who) {
  mirror::FlowContext flow{load_flow_or_reverse(loader, options.sites())};
  const mirror::Choice choice = options.choice();
  const mirror::SkipRequest request{partition_of(options.partition), mirror::SourceOffset{options.offset}};
  co_return co_await skip_record(flow, choice, request, who);
}

}  // namespace

Command skip_command() {
  const auto options = std::make_shared<SkipOptions>();
  return {.name = "skip",
          .summary = "Leave out the one record at which a link is stalled, and record that.",
          .example = "twinlog skip mm2.properties --topics orders --partition 3 --offset 1207",
          .arguments = options->acting(
              {{"--partition", "The link's partition, if several are stalled.", &options->partition},
               {"--offset", "Skip nothing unless the record is at this offset.", &options->offset}}),
          .run = [options] {
            const mirror::FlowLoader loader = options->loader();
            const mirror::Operator who = operator_of(*options);
            run_and_print(*options, loader, [&] { return order(*options, loader, who); });
            return 0;
          }};
}

}  // namespace twinlog::cli
