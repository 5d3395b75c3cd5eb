#pragma once

#include <functional>
#include <map>

#include "common/client/cluster.h"
#include "common/records/batch.h"

namespace twinlog::client {

using BatchVisitor = std::function<void(const TopicPartition&, const records::Batch&)>;

// Shows `visit` the first batch at or after each offset, uncommitted, asking for many partitions in each
// request. A partition that has no such batch, or has deleted the offset, is passed over. Returns those that
// failed, each alone.
Task<std::map<TopicPartition, Error>> visit_first_batches(Cluster& cluster,
                                                          std::map<TopicPartition, Offset> from,
                                                          BatchVisitor visit);

}  // namespace twinlog::client
