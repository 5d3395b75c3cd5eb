#pragma once

#include <stop_token>

#include "tools/mirror_maker1/job.h"

namespace twinlog::mirror::maker1 {

// Runs one member of the source's group on the calling thread, and copies what the group assigns to it until
// a stop is requested. It waits for sites that are away. Whether it returns or throws Error, it has tried to
// commit the offset of all that the target acknowledged, and of nothing else.
void run_stream(const Job& job, const Source& source, long number, const std::stop_token& stop);

}  // namespace twinlog::mirror::maker1
