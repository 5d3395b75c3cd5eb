#pragma once

// Reads and writes of single partitions, for internal topics and for looking at a log.
// Each throws ErrorKind::kafka if the broker refuses.

#include <functional>
#include <optional>
#include <span>

#include "common/client/cluster.h"
#include "common/protocol/messages/fetch.h"
#include "common/records/batch.h"
#include "common/records/record.h"

namespace twinlog::client {

// Later versions of Fetch name topics by id alone.
inline constexpr protocol::Version last_fetch_by_name = 12;
// Later versions of Produce belong to transactions that raise the epoch at each end.
inline constexpr protocol::Version last_produce_in_fixed_epoch = 11;

// A fetch that may read from tiered storage asks for this wait, and for a minimum of 0 bytes, so that any
// other is completed at once. Kafka 3.6 and 3.7 interrupt a remote read that outlasts the wait, which can
// leave its segment unreadable for every client.
inline constexpr std::int32_t remote_read_wait_ms = 5000;

struct FetchOptions {
  std::int32_t bytes = 4 << 20;  // The first batch comes whole all the same.
  Uuid topic_id;                 // If known, a broker that has ids refuses another topic of the same name.
};

// Where a reader at this isolation level must stop for now. None if the response does not say.
Offset readable_end(const protocol::FetchResponse::Partition& fetched, protocol::IsolationLevel isolation);
// Why a log has not been read although the broker reports no error, and the cures.
std::string explain_empty_fetch(Offset from, Offset end);

// Returns at least one whole batch, or else a response whose readable_end() is `from` or earlier. It does not
// wait for new records. A broker also responds with no records while it throttles, and when a read from
// tiered storage is late; the fetch is then repeated for up to request.timeout.ms, after which this throws
// ErrorKind::retriable. Messages from before Kafka 0.11 come as batches.
Task<protocol::FetchResponse::Partition> fetch_once(Cluster& cluster, TopicPartition partition, Offset from,
                                                    protocol::IsolationLevel isolation,
                                                    FetchOptions options = {});

// Shows `visit` each committed record from `from` (none is the log's start) to the log's present end,
// and returns the offset to go on from.
Task<Offset> read_to_end(Cluster& cluster, TopicPartition partition, Offset from,
                         std::function<void(const records::Record&)> visit);

struct Message {
  struct Header {
    std::string_view key;  // A constant.
    std::string value;
  };

  std::string key;
  std::optional<std::string> value;
  std::vector<Header> headers;
};

// Takes the first of the messages, as many as any broker accepts in one batch, and gives them the present
// time.
records::Batch take_batch(std::span<const Message>& messages, const records::BatchHeader& header = {});
// Writes one batch with acks=all, and returns its offset.
Task<Offset> produce(Cluster& cluster, TopicPartition partition, records::Batch batch,
                     std::optional<std::string> transactional_id = {});

// Writes the messages in order, with acks=all and the present time. After a failure any leading
// part of them may be there, or may still arrive.
Task<> append(Cluster& cluster, TopicPartition partition, std::span<const Message> messages);

}  // namespace twinlog::client
