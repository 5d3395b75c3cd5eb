#include "engine/api/broker.h"

namespace twinlog::engine {

Broker::Broker(Metadata& cluster, Disk& /*disk*/, std::vector<DataDirectory> directories)
    : metadata(cluster), locked_directories(std::move(directories)) {}

Broker::~Broker() = default;

Task<> Broker::start() { co_return; }

void Broker::close() {}

}  // namespace twinlog::engine
