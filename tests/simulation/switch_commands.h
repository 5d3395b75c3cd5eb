#pragma once

#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"
#include "mirror/state/phase.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

inline const mirror::SwitchOptions quick_switch{.quiet_for = Duration{1000}, .timeout = Duration{15'000}};

// A failback that refills is `twinlog restore`.
struct SwitchCommand {
  mirror::Operation operation{};
  mirror::SwitchOptions options;
  Duration prompt{0};  // How long the operator takes to answer.

  [[nodiscard]] std::string text() const;
};

// To be run by a process of the operator's. Throws what the command does.
Task<> carry_out(World& world, const SwitchCommand& command);
// The same in a process of its own, again until it succeeds.
Task<> insist_on(World& world, SwitchCommand command);

// Returns when the workers or a command have ended every switch. It has each topic, and `later`.
Task<std::map<std::string, mirror::Phase>> await_phases(World& world, std::string later);

}  // namespace twinlog::simulation
