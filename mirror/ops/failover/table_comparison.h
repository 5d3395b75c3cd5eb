#pragma once

// Finding the keys that a cleaner has removed from one of a link's two partitions.

#include <map>
#include <set>

#include "common/client/partition_reader.h"

namespace twinlog::mirror {

// Whether the other site has had a record that the map lacks.
using UnmappedTest = std::function<bool(const records::BatchHeader&, const records::Record&)>;

// One site's part of a link.
struct TableLog {
  client::Cluster& site;
  TopicPartition partition;
  Offset start;
  protocol::IsolationLevel isolation{};
  // Where the map puts a record on the other site. Unknown if nowhere.
  std::function<Offset(Offset)> counterpart_of;
  // As the flow's target has it.
  std::function<std::string(records::Record)> key_of;
  UnmappedTest was_on_both;
  std::function<bool(Offset)> is_ignored;  // As the last record of its key. Without one, none is.

  [[nodiscard]] client::PartitionReader reader() const {
    return {site, partition, start, client::PartitionReader::no_end, {isolation}};
  }
};

// The keys whose last record in `kept` was also in `cleaned`, which now has no record of that key at all.
// Only a tombstone explains that. Each is given as key_of() has it, and as `kept` has it.
Task<std::map<std::string, std::string>> find_deleted_keys(const TableLog& kept, const TableLog& cleaned);
// The last records of their keys in `kept`, where `cleaned` has neither the counterpart nor a later record.
Task<std::set<Offset>> find_lost_values(const TableLog& kept, const TableLog& cleaned);

}  // namespace twinlog::mirror
