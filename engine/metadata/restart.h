#pragma once

#include "engine/metadata/image.h"
#include "engine/metadata/outcome.h"

namespace twinlog::engine {

// Begins a new leader epoch on every partition. A log may have lost its unflushed tail while the node was
// down, and a reader that had passed the new end learns so by asking where its epoch ended.
// The records state each topic afresh under the same id, so apply them before any listener subscribes.
Decision raise_leader_epochs(const Image& image);

}  // namespace twinlog::engine
