#include "tools/cli/command.h"

namespace twinlog::cli {

std::vector<Command> commands() { return {}; }

}  // namespace twinlog::cli
