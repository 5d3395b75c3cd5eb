#include "engine/groups/embedded_protocol.h"

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"
#include "engine/groups/holding.h"

namespace twinlog::engine {
namespace {

constexpr protocol::Version newest_version = 3;

template <class Embedded>
std::optional<Embedded> read(const Bytes& bytes) {
  try {
    const auto version = BinaryReader{bytes.view()}.big_endian<protocol::Version>();
    if (version < 0) return std::nullopt;
    return protocol::decode<Embedded>(bytes, {.version = version});
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<EmbeddedSubscription> read_subscription(const Bytes& bytes) {
  return read<EmbeddedSubscription>(bytes);
}

std::optional<EmbeddedAssignment> read_assignment(const Bytes& bytes) {
  return read<EmbeddedAssignment>(bytes);
}

Bytes write_assignment(const PartitionSet& partitions, const Bytes& subscription,
                       const TopicCatalog& topics) {
  EmbeddedAssignment assignment;
  if (const auto asked = read_subscription(subscription)) {
    assignment.version = std::min(asked->version, newest_version);
  }
  for (StoredPartitions& topic : list_by_topic<StoredPartitions>(partitions)) {
    if (auto name = topics.name_of(topic.topic_id)) {
      assignment.assigned.push_back({std::move(*name), std::move(topic.partitions)});
    }
  }
  return Bytes{protocol::encode(assignment, {.version = assignment.version})};
}

PartitionSet identify(const std::vector<NamedPartitions>& named, const TopicCatalog& topics) {
  PartitionSet partitions;
  for (const NamedPartitions& entry : named) {
    const auto topic = topics.find(entry.topic);
    if (!topic) continue;
    for (const std::int32_t index : entry.partitions) partitions.insert({topic->id, index});
  }
  return partitions;
}

}  // namespace twinlog::engine
