#pragma once

// Reads and writes of single partitions, for internal topics and for looking at a log.
// Each throws Refusal if the broker refuses.

#include <functional>
#include <optional>
#include <span>

#include "common/client/cluster.h"
#include "common/protocol/messages/fetch.h"
#include "common/records/record.h"

namespace twinlog::client {

// Later versions of Fetch name topics by id alone.
inline constexpr protocol::Version last_fetch_by_name = 12;

// One fetch that does not wait for new records.
Task<protocol::FetchResponse::Partition> fetch_once(Cluster& cluster, TopicPartition partition, Offset from,
                                                    protocol::IsolationLevel isolation);

// Shows `visit` each committed record from `from` (none is the log's start) to the log's present end,
// and returns the offset to go on from.
Task<Offset> read_to_end(Cluster& cluster, TopicPartition partition, Offset from,
                         std::function<void(const records::Record&)> visit);

struct Message {
  std::string key;
  std::optional<std::string> value;
  std::vector<records::Header> headers;
};

// Writes the messages in order, with acks=all and the present time. After a failure any leading
// part of them may be there, or may still arrive.
Task<> append(Cluster& cluster, TopicPartition partition, std::span<const Message> messages);

}  // namespace twinlog::client
