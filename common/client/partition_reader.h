#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "common/client/partition_io.h"
#include "common/records/record_reader.h"

namespace twinlog::client {

// Reads a range of one partition, for commands. It waits out a leader's move, and goes on after whatever
// retention removes meanwhile. It throws if the log ends before the range does, unless that ends at `no_end`.
class PartitionReader {
 public:
  static constexpr Offset no_end{std::numeric_limits<std::int64_t>::max()};

  struct Options {
    protocol::IsolationLevel isolation = protocol::IsolationLevel::read_committed;
    std::int32_t bytes = 4 << 20;
    bool fails_fast = false;  // It waits for nothing and skips nothing, for a caller that retries as a whole.
  };

  PartitionReader(Cluster& cluster, TopicPartition partition, Offset from, Offset end, Options options)
      : cluster_(&cluster), partition_(std::move(partition)), position_(from), end_(end), options_(options) {}

  // One fetch's batches that hold records, and those that fail their CRC. The first may begin before the
  // range and the last end after it. Throws ErrorKind::malformed where batches cannot be told apart.
  Task<std::vector<records::Batch>> read();
  // Shows `visit` the records in the range until it returns false. Throws ErrorKind::malformed for any
  // damage.
  Task<> visit_records(std::function<bool(const records::Record&)> visit);

  [[nodiscard]] bool is_done() const { return position_ >= end_ || is_held_back_; }
  // Whether an open transaction hides the rest, or a range with no end has been read as far as it goes now.
  [[nodiscard]] bool is_held_back() const { return is_held_back_; }
  [[nodiscard]] Offset position() const { return position_; }
  // As of the last fetch.
  [[nodiscard]] Offset log_start() const { return log_start_; }

 private:
  Task<protocol::FetchResponse::Partition> fetch();
  [[nodiscard]] bool ends_early(const protocol::FetchResponse::Partition& fetched) const;

  Cluster* cluster_;
  TopicPartition partition_;
  Offset position_;
  Offset end_;
  Options options_;
  Offset log_start_;
  bool is_held_back_ = false;
};

}  // namespace twinlog::client
