#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Leaves on the sites what a short run of MirrorMaker 2 would: copies in batches of its own and without a
// producer id, a few offset syncs, checkpoints and groups that follow those, and its offsets. It may be
// killed before it has stored the last of those.
Task<> run_mirror_maker(World& world);

}  // namespace twinlog::simulation
