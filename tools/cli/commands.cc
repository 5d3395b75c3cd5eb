#include "tools/cli/command.h"

namespace twinlog::cli {

std::vector<Command> commands() { return {broker_command()}; }

}  // namespace twinlog::cli
