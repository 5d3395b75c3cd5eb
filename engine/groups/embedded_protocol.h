#pragma once

// Between the classic protocol's opaque fields and the coordinator's sets of partitions.

#include <vector>

#include "common/protocol/embedded.h"
#include "engine/groups/assignors.h"
#include "engine/groups/step.h"

namespace twinlog::engine {

using protocol::consumer_protocol_type, protocol::EmbeddedAssignment, protocol::EmbeddedSubscription,
    protocol::NamedPartitions, protocol::read_assignment, protocol::read_subscription;

// In the version of the member's `subscription`.
Bytes write_assignment(const PartitionSet& partitions, const Bytes& subscription, const TopicCatalog& topics);

// Leaves out topics that do not exist.
PartitionSet identify(const std::vector<NamedPartitions>& named, const TopicCatalog& topics);

}  // namespace twinlog::engine
