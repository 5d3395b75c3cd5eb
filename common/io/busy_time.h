#pragma once

#include "common/base/clock.h"

namespace twinlog::io {

// How long the running task has held its loop since it last called this. The first call starts the count.
Instant::duration take_busy_time();

}  // namespace twinlog::io
