#pragma once

// What consumers put inside the classic group protocol's opaque fields.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/field.h"

namespace twinlog::protocol {

inline constexpr std::string_view consumer_protocol_type = "consumer";

struct NamedPartitions {
  std::string topic;
  std::vector<std::int32_t> partitions;

  static void fields(auto& m, auto& field) { each(field, m.topic, m.partitions); }
};

struct EmbeddedSubscription {
  Version version = 0;
  std::vector<std::string> topics;
  std::optional<Bytes> user_data;
  std::vector<NamedPartitions> owned;
  std::int32_t generation = -1;
  std::optional<std::string> rack_id;

  static void fields(auto& m, auto& field) {
    field(m.version);
    field(m.topics);
    field(m.user_data);
    field(m.owned, since(1));
    field(m.generation, since(2));
    field(m.rack_id, since(3));
  }
};

struct EmbeddedAssignment {
  Version version = 0;
  std::vector<NamedPartitions> assigned;
  std::optional<Bytes> user_data;

  static void fields(auto& m, auto& field) { each(field, m.version, m.assigned, m.user_data); }
};

// Nothing for bytes that are not one. Later versions only add fields, which are passed over.
std::optional<EmbeddedSubscription> read_subscription(const Bytes& bytes);
std::optional<EmbeddedAssignment> read_assignment(const Bytes& bytes);

}  // namespace twinlog::protocol
