#include "tests/simulation/gateway_reader.h"

#include "common/client/groups.h"
#include "common/client/partition_reader.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {

GatewayReader::GatewayReader(World& world, std::string group) : world_(&world), group_(std::move(group)) {}

Task<> GatewayReader::read(client::Cluster& cluster, TopicPartition partition) {
  Offset& position = positions_.try_emplace(partition, Offset{0}).first->second;
  const Offset before = position;
  client::PartitionReader reader{
      cluster, partition, position, client::PartitionReader::no_end, {.fails_fast = true}};
  const std::function<bool(const records::Record&)> take = [&](const records::Record& record) {
    // A failback's tombstone has no id.
    if (record.header(id_header))
      world_->client_offsets.note_read(partition, record.offset, id_of(record), !group_.empty());
    position = record.offset + 1;
    return true;
  };
  co_await reader.visit_records(take);
  if (group_.empty() || position == before) co_return;
  client::CommittedOffsets offsets;
  offsets[partition].offset = position;
  co_await client::commit_offsets(cluster, group_, offsets);
}

Task<bool> GatewayReader::poll() {
  client::Cluster cluster{world_->gateway_client_settings()};
  try {
    for (const TopicPlan& topic : world_->scenario.topics) {
      for (std::int32_t index = 0; index < topic.partitions; ++index) {
        const TopicPartition partition{topic.name, index};
        co_await read(cluster, partition);
      }
    }
  } catch (const Error& failure) {
    note("a gateway's reader fails: {}", failure.what());
    co_return false;
  }
  co_return true;
}

}  // namespace twinlog::simulation
