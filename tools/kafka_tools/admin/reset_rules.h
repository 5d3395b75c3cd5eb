#pragma once

// Where `twinlog groups --reset-offsets` puts a group, and the files that it reads and writes.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"

namespace twinlog::mirror::admin {

struct Destination {
  enum class Kind : std::uint8_t { earliest, latest, current, offset, shift, time };

  Kind kind = Kind::current;
  std::int64_t number = 0;  // The offset, or the shift.
  Timestamp time;
};

struct PartitionFacts {
  Offset start;
  Offset end;
  Offset committed;  // Unknown if the group has no committed offset.
  Offset at_time;    // Unknown if no record is as late.
};

// Always within the log. Nothing for a shift from no committed offset.
std::optional<Offset> new_offset(const Destination& to, const PartitionFacts& facts);

// By topic. No partitions means all of them.
using PartitionChoice = std::map<std::string, std::set<std::int32_t>>;
// Items such as "orders" and "orders:0,2". Throws Error.
PartitionChoice choose_partitions(const std::vector<std::string>& items);

// By group. In a file of three columns the group's name is empty.
using OffsetPlan = std::map<std::string, std::map<TopicPartition, Offset>>;

// Lines of "[group,]topic,partition,offset", as Kafka's tool has them. Throws Error with path and line.
OffsetPlan parse_plan(std::string_view text, const std::string& path);
std::string to_csv(const OffsetPlan& plan, bool with_groups);

}  // namespace twinlog::mirror::admin
