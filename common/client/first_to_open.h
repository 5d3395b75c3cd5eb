#pragma once

#include <functional>
#include <memory>

#include "common/client/connection.h"

namespace twinlog::client {

// Opens the connection to the candidate with this index.
using Opener = std::function<Task<std::shared_ptr<Connection>>(std::size_t)>;

// Tries the candidates in order, and returns the first connection that opens. The next one starts when an
// attempt fails or the latest has taken `head_start`, so a silent one costs no more than that. The other
// attempts are cancelled. If all fail, throws the failure that says most.
Task<std::shared_ptr<Connection>> first_to_open(std::size_t count, Duration head_start, Opener open);

}  // namespace twinlog::client
