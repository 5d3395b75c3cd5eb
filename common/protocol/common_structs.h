#pragma once

#include <string>
#include <vector>

#include "common/protocol/error_code.h"
#include "common/protocol/field.h"

// The structures that many messages have. Their members keep Kafka's names, and so some differ only in those.
namespace twinlog::protocol {

template <class Partition>
struct NameAndPartitions {
  std::string name;
  std::vector<Partition> partitions;

  static void fields(auto& m, auto& field) { each(field, m.name, m.partitions); }
};

template <class Partition>
struct TopicAndPartitions {
  std::string topic;
  std::vector<Partition> partitions;

  static void fields(auto& m, auto& field) { each(field, m.topic, m.partitions); }
};

struct NameAndIndexes {
  std::string name;
  std::vector<std::int32_t> partition_indexes;

  static void fields(auto& m, auto& field) { each(field, m.name, m.partition_indexes); }
};

struct PartitionError {
  std::int32_t partition_index = 0;
  ErrorCode error_code{};

  static void fields(auto& m, auto& field) { each(field, m.partition_index, m.error_code); }
};

}  // namespace twinlog::protocol
