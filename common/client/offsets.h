#pragma once

#include <map>
#include <vector>

#include "common/client/cluster.h"
#include "common/protocol/messages/list_offsets.h"

namespace twinlog::client {

struct ListedOffset {
  Offset offset;  // None after a failure, or if no record is as late as the time asked for.
  LeaderEpoch epoch;
  std::optional<Error> failure;
  BrokerId leader;  // Who responded.

  // Rethrows the failure.
  [[nodiscard]] Offset get() const;
};

using ListedOffsets = std::map<TopicPartition, ListedOffset>;

// Asks all leaders at once. `time` may be protocol::earliest_timestamp or latest_timestamp.
// Every partition gets an entry, and fails alone.
Task<ListedOffsets> list_offsets(
    Cluster& cluster, std::vector<TopicPartition> partitions, Timestamp time,
    protocol::IsolationLevel isolation = protocol::IsolationLevel::read_uncommitted);

// The same, with a time for each partition.
Task<ListedOffsets> list_offsets_at(
    Cluster& cluster, std::map<TopicPartition, Timestamp> times,
    protocol::IsolationLevel isolation = protocol::IsolationLevel::read_uncommitted);

// The same for one partition, throwing its failure.
Task<Offset> list_offset(Cluster& cluster, TopicPartition partition, Timestamp time);

// The log start offsets, and then the high watermarks.
struct LogRanges {
  ListedOffsets starts;
  ListedOffsets ends;
};
Task<LogRanges> list_ranges(Cluster& cluster, std::vector<TopicPartition> partitions);

// Moves the log start offsets. Each partition gets an entry, and fails alone. With a timeout of 0 the leader
// deletes at once, and responds REQUEST_TIMED_OUT if it has followers.
Task<ListedOffsets> delete_records(Cluster& cluster, std::map<TopicPartition, Offset> before,
                                   Duration timeout);

// A leader that was replaced unawares still responds, with an end that is too early. Throws unless the broker
// that gave this response, and each replica that it holds to be in sync, say that it leads, and no other
// replica that responds knows of a later one.
Task<> confirm_leader(Cluster& cluster, TopicPartition partition, ListedOffset result);

// For each partition, the highest leader epoch that its log has up to the one given, and where that ends.
// Both are unknown if the log has no such epoch, or the broker is older than Kafka 2.1.
Task<ListedOffsets> list_epoch_ends(Cluster& cluster, std::map<TopicPartition, LeaderEpoch> epochs);

}  // namespace twinlog::client
