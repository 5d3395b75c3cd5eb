#include "tools/cli/command.h"

namespace twinlog::cli {

std::vector<Command> commands() {
  return {mirror_command(), check_command(), reset_command(), mirror_maker_command(), broker_command()};
}

}  // namespace twinlog::cli
