#pragma once

// Names that stand for brokers, by the pattern of `gateway.broker.hosts`.

#include <string>

#include "common/base/ids.h"

namespace twinlog::gateway {

std::string host_of(BrokerId id, std::string pattern);
// Unknown for a name that is no broker's.
BrokerId broker_named(const std::string& host, const std::string& pattern);

}  // namespace twinlog::gateway
