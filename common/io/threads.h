#pragma once

#include <cstddef>
#include <functional>

namespace twinlog::io {

// Calls `work` with each index below `count`, on up to `most_threads` new threads, and blocks until all is
// done. REQUIRES: it throws nothing.
void call_on_threads(std::size_t most_threads, std::size_t count,
                     const std::function<void(std::size_t)>& work);

}  // namespace twinlog::io
