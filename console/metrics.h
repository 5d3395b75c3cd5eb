#pragma once

#include <string>

#include "mirror/sync/status_board.h"

namespace twinlog::console {

// In Prometheus's text format.
std::string render_metrics(const mirror::StatusBoard::Flows& flows, Timestamp now);

}  // namespace twinlog::console
