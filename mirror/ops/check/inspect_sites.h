#pragma once

#include "mirror/config/mirror_file.h"
#include "mirror/ops/check/preview.h"

namespace twinlog::mirror {

// Logs in to each site that the file's flows need, and works out what they would do. Writes nothing and
// starts no engine. Adds what is wrong to the file's problems. REQUIRES: the file has no errors yet.
Preview inspect_sites(MirrorFile& file);

}  // namespace twinlog::mirror
