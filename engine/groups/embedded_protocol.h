#pragma once

// What consumers put inside the classic protocol's opaque fields.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/groups/assignors.h"
#include "engine/groups/step.h"

namespace twinlog::engine {

inline constexpr std::string_view consumer_protocol_type = "consumer";

struct NamedPartitions {
  std::string topic;
  std::vector<std::int32_t> partitions;

  static void fields(auto& m, auto& field) {
    field(m.topic);
    field(m.partitions);
  }
};

struct EmbeddedSubscription {
  protocol::Version version = 0;
  std::vector<std::string> topics;
  std::optional<Bytes> user_data;
  std::vector<NamedPartitions> owned;
  std::int32_t generation = -1;
  std::optional<std::string> rack_id;

  static void fields(auto& m, auto& field) {
    field(m.version);
    field(m.topics);
    field(m.user_data);
    field(m.owned, protocol::since(1));
    field(m.generation, protocol::since(2));
    field(m.rack_id, protocol::since(3));
  }
};

struct EmbeddedAssignment {
  protocol::Version version = 0;
  std::vector<NamedPartitions> assigned;
  std::optional<Bytes> user_data;

  static void fields(auto& m, auto& field) {
    field(m.version);
    field(m.assigned);
    field(m.user_data);
  }
};

// Nothing for bytes that are not one. Later versions only add fields, which are passed over.
std::optional<EmbeddedSubscription> read_subscription(const Bytes& bytes);
std::optional<EmbeddedAssignment> read_assignment(const Bytes& bytes);
// In the version of the member's `subscription`.
Bytes write_assignment(const PartitionSet& partitions, const Bytes& subscription, const TopicCatalog& topics);

// Leaves out topics that do not exist.
PartitionSet identify(const std::vector<NamedPartitions>& named, const TopicCatalog& topics);

}  // namespace twinlog::engine
