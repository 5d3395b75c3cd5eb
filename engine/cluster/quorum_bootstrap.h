#pragma once

// What a controller does at its start, given what the others say of themselves. It does no I/O.

#include <span>

#include "engine/cluster/messages.h"

namespace twinlog::engine {

struct BootstrapAction {
  enum class Kind : std::uint8_t {
    wait,
    use_file,  // It is the only controller.
    resume,    // Its member is as good as it was.
    bootstrap,
    join,  // In place of any member that it has.
  };

  Kind kind = Kind::wait;
  std::vector<QuorumStatusResponse> hosts;  // Those that can let it join.
  std::string reason;                       // For waiting.
};

// `others` holds the answers that came from the `asked` other controllers. While it is `patient`, it founds
// nothing unless all voters have answered. Throws Fatal if this node must not take part.
BootstrapAction choose_bootstrap_action(const QuorumStatusResponse& own,
                                        std::span<const QuorumStatusResponse> others, std::size_t asked,
                                        bool wait_for_all);

}  // namespace twinlog::engine
