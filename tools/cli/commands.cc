#include "tools/cli/command.h"

namespace twinlog::cli {

std::vector<Command> commands() {
  return {mirror_command(),   check_command(),   import_command(),   status_command(),
          offsets_command(),  verify_command(),  pause_command(),    resume_command(),
          skip_command(),     reset_command(),   failover_command(), reverse_command(),
          failback_command(), rescued_command(), restore_command(),  retire_command(),
          history_command(),  drill_command(),   gateway_command(),  mirror_maker_command(),
          broker_command(),   topics_command(),  produce_command(),  consume_command(),
          groups_command(),   configs_command(), acls_command(),     perf_command(),
          reassign_command(), quorum_command(),  passwd_command()};
}

}  // namespace twinlog::cli
