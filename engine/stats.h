#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/ids.h"

namespace twinlog::engine {

// A node at one moment. Counts run from its start.
struct Stats {
  struct Partition {
    TopicPartition name;
    bool is_online = false;
    std::int64_t size_bytes = 0;
    Offset start;
    Offset end;
    std::int64_t records_in = 0;
    std::int64_t bytes_in = 0;
    std::int64_t bytes_out = 0;
  };
  struct Directory {
    std::string path;
    std::int64_t total_bytes = 0;
    std::int64_t usable_bytes = 0;
  };

  std::vector<Partition> partitions;
  std::vector<Directory> directories;
  std::map<std::string, std::int64_t> requests;  // By the API's name.
  std::int64_t connections = 0;
  std::int64_t refusing_writes = 0;  // Partitions whose last write the disk refused.
  // These two count the partitions that this node leads.
  std::int64_t under_replicated = 0;
  std::int64_t under_min_in_sync = 0;
  // The rest are the cluster's, as this node sees it.
  std::int64_t leaderless = 0;
  std::int64_t moving = 0;
  std::int64_t active_brokers = 0;
  std::int64_t inactive_brokers = 0;
  std::int64_t thin_internal_topics = 0;
  std::int64_t is_active_controller = 0;
  std::int64_t reaches_metadata = 0;  // If not, the others are out of date.
};

}  // namespace twinlog::engine
