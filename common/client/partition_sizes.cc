#include "common/client/partition_sizes.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/protocol/messages/describe_log_dirs.h"

namespace twinlog::client {
namespace {

Task<> add_sizes_on(Cluster& cluster, BrokerId broker, const protocol::DescribeLogDirsRequest& request,
                    std::map<TopicPartition, std::int64_t>& sizes) {
  try {
    const auto connection = co_await cluster.broker(broker);
    const auto response = co_await connection->call(request);
    for (const auto& directory : response.results) {
      for (const auto& topic : directory.topics) {
        for (const auto& replica : topic.partitions) {
          std::int64_t& size = sizes[{topic.name, replica.partition_index}];
          size = std::max(size, replica.partition_size);
        }
      }
    }
  } catch (const Error& failure) {
    log::debug("broker {} of {} tells no sizes: {}", broker.value, cluster.alias(), failure.what());
  }
}

}  // namespace

Task<std::map<TopicPartition, std::int64_t>> partition_sizes(Cluster& cluster,
                                                             std::vector<TopicPartition> only) {
  protocol::DescribeLogDirsRequest request;
  for (const auto& [topic, partition] : only) {
    auto& topics = request.topics ? *request.topics : request.topics.emplace();
    if (topics.empty() || topics.back().topic != topic) topics.push_back({topic});
    topics.back().partitions.push_back(partition);
  }
  std::map<TopicPartition, std::int64_t> sizes;
  std::vector<Task<>> asks;
  for (const auto& [id, address] : cluster.brokers())
    asks.push_back(add_sizes_on(cluster, id, request, sizes));
  co_await io::all_of(std::move(asks));
  co_return sizes;
}

}  // namespace twinlog::client
