#pragma once

#include "common/base/throttle.h"
#include "common/client/partition_reader.h"
#include "mirror/ops/verify/read_batch.h"

namespace twinlog::mirror {

// What all readers of one verification share.
struct ReadPace {
  Throttle throttle;
  std::int32_t fetch_bytes = 0;
  Duration wait{};  // For an open transaction to end.
  std::function<void(std::size_t bytes)> on_read;
};

// Reads a range of one partition for `verify`, at the allowed rate.
class LogReader {
 public:
  struct Options {
    protocol::IsolationLevel isolation = protocol::IsolationLevel::read_committed;
    bool with_aborted = false;   // They come marked as such.
    bool may_end_early = false;  // At an open transaction. Otherwise it waits for that to end.
  };

  LogReader(client::Cluster& cluster, TopicPartition partition, Offset from, Offset end, Options options,
            ReadPace& pace);

  // One fetch, as PartitionReader::read(). Throws Error if a transaction stays open for too long.
  Task<std::vector<ReadBatch>> read();

  [[nodiscard]] bool is_done() const { return reader_.is_done(); }
  [[nodiscard]] Offset position() const { return reader_.position(); }
  [[nodiscard]] Offset log_start() const { return reader_.log_start(); }

 private:
  [[nodiscard]] client::PartitionReader reader_of(Offset from, Offset end,
                                                  protocol::IsolationLevel isolation) const;
  Task<std::vector<records::Batch>> fetch(client::PartitionReader& reader);
  Task<> mark_aborted(std::vector<ReadBatch>& batches);

  client::Cluster* cluster_;
  TopicPartition partition_;
  Offset end_;
  Options options_;
  ReadPace* pace_;
  protocol::IsolationLevel isolation_;
  client::PartitionReader reader_;
  bool has_checked_leader_ = false;
};

}  // namespace twinlog::mirror
