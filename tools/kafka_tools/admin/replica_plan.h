#pragma once

// The files that Kafka's reassign-partitions tool reads and writes, and how a new plan is made. No I/O.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/base/replica_placement.h"

namespace twinlog::mirror::admin {

using ReplicaPlan = std::map<TopicPartition, Replicas>;

// These three throw Error that names the file and line, or the option.
ReplicaPlan parse_replica_plan(const std::string& text, const std::string& path);
std::set<std::string> parse_topics_to_move(const std::string& text, const std::string& path);
Replicas parse_brokers(std::string_view text, std::string_view option);

std::string to_json(const ReplicaPlan& plan);

// Spreads the partitions evenly over the brokers, moving as little as that allows. Without a `factor`, each
// keeps its number of replicas. Throws Error if there are too few brokers.
ReplicaPlan propose(const ReplicaPlan& current, const Racks& brokers, std::optional<std::size_t> factor);

}  // namespace twinlog::mirror::admin
