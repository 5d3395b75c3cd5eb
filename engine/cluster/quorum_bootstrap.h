#pragma once

// What a controller does at its start, given the others' quorum status. It does no I/O.

#include <span>

#include "engine/cluster/messages.h"

namespace twinlog::engine {

struct BootstrapAction {
  enum class Kind : std::uint8_t {
    wait,
    use_file,  // It is the only controller.
    resume,    // It restarts its etcd member.
    bootstrap,
    join,  // In place of any member that it has.
  };

  Kind kind = Kind::wait;
  std::vector<QuorumStatusResponse> hosts;  // Those that can let it join.
  std::string reason;                       // For waiting.
};

// `others` holds the responses that came from the `asked` other controllers. With `wait_for_all`, it
// bootstraps only once all voters have responded. Throws FatalError if this node must not take part.
BootstrapAction choose_bootstrap_action(const QuorumStatusResponse& own,
                                        std::span<const QuorumStatusResponse> others, std::size_t asked,
                                        bool wait_for_all);

}  // namespace twinlog::engine
