// The APIs of log directories.

#include "common/protocol/messages/describe_log_dirs.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/request_limits.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {
namespace {

// DescribeLogDirs v1-v4.
namespace describe_log_dirs_api {

using protocol::DescribeLogDirsRequest;
using protocol::DescribeLogDirsResponse;

Partitions::ByName select(const DescribeLogDirsRequest& request, const Partitions& partitions) {
  if (!request.topics) return partitions.all();
  check_request_limits(*request.topics, &DescribeLogDirsRequest::Topic::topic,
                       &DescribeLogDirsRequest::Topic::partitions);
  Partitions::ByName selected;
  for (const auto& topic : *request.topics) {
    for (const std::int32_t index : topic.partitions) {
      const TopicPartition name{topic.topic, index};
      if (auto partition = partitions.find(name)) selected.emplace(name, std::move(partition));
    }
  }
  return selected;
}

DescribeLogDirsResponse::Result describe(const Path& directory, const Partitions::ByName& selected,
                                         Disk& disk) {
  DescribeLogDirsResponse::Result result{.log_dir = directory};
  try {
    const DiskSpace space = disk.space(directory);
    result.total_bytes = space.total_bytes;
    result.usable_bytes = space.usable_bytes;
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    result.error_code = ErrorCode::kafka_storage_error;
    return result;
  }
  for (const auto& [name, partition] : selected) {
    if (partition->directory().parent_path() != directory) continue;
    if (result.topics.empty() || result.topics.back().name != name.topic)
      result.topics.push_back({name.topic});
    result.topics.back().partitions.push_back(
        {.partition_index = name.partition, .partition_size = partition->size()});
  }
  return result;
}

DescribeLogDirsResponse handle(const DescribeLogDirsRequest& request, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  const Partitions& partitions = *context.broker.partitions;
  const Partitions::ByName selected = select(request, partitions);
  DescribeLogDirsResponse response;
  for (const DataDirectory& directory : partitions.directories()) {
    response.results.push_back(describe(directory.path(), selected, partitions.disk()));
  }
  return response;
}

}  // namespace describe_log_dirs_api

}  // namespace

std::vector<Handler> log_dir_apis() { return {make_handler(&describe_log_dirs_api::handle)}; }

}  // namespace twinlog::engine
