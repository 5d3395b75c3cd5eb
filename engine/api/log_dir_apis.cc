// The APIs of log directories.

#include "common/protocol/messages/alter_replica_log_dirs.h"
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

DescribeLogDirsResponse::Result describe(std::size_t index, const Partitions::ByName& selected,
                                         const Partitions& partitions) {
  const Path& directory = partitions.directories()[index].path();
  DescribeLogDirsResponse::Result result{.log_dir = directory};
  try {
    const DiskSpace space = partitions.disk().space(directory);
    result.total_bytes = space.total_bytes;
    result.usable_bytes = space.usable_bytes;
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    result.error_code = ErrorCode::kafka_storage_error;
    return result;
  }
  for (const auto& [name, partition] : selected) {
    DescribeLogDirsResponse::Partition replica{name.partition, partition->size()};
    if (partition->directory().parent_path() != directory) {
      const auto future = partitions.future_replicas().find(name);
      if (future == partitions.future_replicas().end() || future->second.directory != index) continue;
      const Offset copied = std::max(future->second.end, partition->start_offset());
      replica = {name.partition, future->second.size,
                 std::max<std::int64_t>(partition->end_offset() - copied, 0), true};
    }
    if (result.topics.empty() || result.topics.back().name != name.topic)
      result.topics.push_back({name.topic});
    result.topics.back().partitions.push_back(replica);
  }
  return result;
}

DescribeLogDirsResponse handle(const DescribeLogDirsRequest& request, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  const Partitions& partitions = *context.broker.partitions;
  const Partitions::ByName selected = select(request, partitions);
  DescribeLogDirsResponse response;
  for (std::size_t index = 0; index < partitions.directories().size(); ++index)
    response.results.push_back(describe(index, selected, partitions));
  return response;
}

}  // namespace describe_log_dirs_api

// AlterReplicaLogDirs v1-v2. The move goes on in the background, and DescribeLogDirs shows how far it is.
namespace alter_replica_log_dirs_api {

using Request = protocol::AlterReplicaLogDirsRequest;

Request::Response handle(const Request& request, const RequestContext& context) {
  std::map<TopicPartition, const std::string*> wanted;
  for (const Request::Dir& directory : request.dirs) {
    check_request_limits(directory.topics, &Request::Topic::name, &Request::Topic::partitions);
    for (const auto& [topic, indexes] : directory.topics) {
      for (const std::int32_t index : indexes) wanted[{topic, index}] = &directory.path;
    }
    if (wanted.size() > max_partitions_in_request)
      throw Error(ErrorKind::malformed, "a request names more than {} partitions", max_partitions_in_request);
  }
  const bool allowed = context.may_on_cluster(AclOperation::alter);
  Partitions& partitions = *context.broker.partitions;
  Request::Response response;
  for (const auto& [name, text] : wanted) {
    const Path path{*text};
    ErrorCode error = ErrorCode::cluster_authorization_failed;
    if (allowed && context.metadata.image().find_partition(name) != nullptr) {
      error = partitions.request_move(name, path);
    } else if (allowed) {
      const bool is_known = std::ranges::count(partitions.directories(), path, &DataDirectory::path) > 0;
      error = is_known ? ErrorCode::unknown_topic_or_partition : ErrorCode::log_dir_not_found;
    }
    if (response.results.empty() || response.results.back().topic_name != name.topic)
      response.results.push_back({name.topic});
    response.results.back().partitions.push_back({name.partition, error});
  }
  return response;
}

}  // namespace alter_replica_log_dirs_api

}  // namespace

std::vector<Handler> log_dir_apis() {
  return {make_handler(&describe_log_dirs_api::handle), make_handler(&alter_replica_log_dirs_api::handle)};
}

}  // namespace twinlog::engine
