#pragma once

// What the handlers of the group APIs share.

#include <set>
#include <string_view>
#include <vector>

#include "engine/api/broker.h"
#include "engine/api/request_context.h"
#include "engine/groups/group_coordinator.h"

namespace twinlog::engine {

// It must not outlive the call.
GroupClient group_client(const RequestContext& context);

// Whether the caller may read the topic, and then whether the partition exists.
ErrorCode check_readable(const RequestContext& context, const std::string& topic, std::int32_t partition);

// Each name once, in the request's order, so that repeating one cannot swell the response.
std::vector<std::string> distinct(const std::vector<std::string>& names);

// The work of OffsetCommit and TxnOffsetCommit, whose topics and partitions look alike.
class OffsetCommitBatch {
 public:
  // Sets aside the partitions that fail check_readable().
  template <class Request>
  OffsetCommitBatch(const Request& request, const RequestContext& context, Timestamp expiry_time)
      : context_(&context) {
    for (const auto& topic : request.topics) {
      for (const auto& partition : topic.partitions) {
        add(topic.name, partition.partition_index,
            {.offset = partition.committed_offset,
             .leader_epoch = partition.committed_leader_epoch,
             .metadata = partition.committed_metadata.value_or(""),
             .expiry_time = expiry_time});
      }
    }
  }

  [[nodiscard]] bool empty() const { return commits_.empty(); }
  Task<> commit(const std::string& group_id, const Committer& committer,
                records::ProducerStamp producer = {});
  // Of those that were not set aside.
  void refuse_rest(ErrorCode error) { outcomes_.assign(commits_.size(), error); }
  void refuse_all(ErrorCode error) { checks_.assign(checks_.size(), error); }

  template <class Request>
  [[nodiscard]] typename Request::Response response(const Request& request) const {
    typename Request::Response response;
    auto check = checks_.begin();
    auto outcome = outcomes_.begin();
    for (const auto& topic : request.topics) {
      if (topic.partitions.empty()) continue;
      response.topics.push_back({.name = topic.name});
      for (const auto& partition : topic.partitions) {
        const ErrorCode error = *check++;
        response.topics.back().partitions.push_back(
            {partition.partition_index, error == ErrorCode::none ? *outcome++ : error});
      }
    }
    return response;
  }

 private:
  void add(const std::string& topic, std::int32_t partition, CommittedOffset offset);

  const RequestContext* context_;
  std::vector<ErrorCode> checks_;  // One for each partition of the request.
  std::vector<GroupShard::Commit> commits_;
  std::vector<ErrorCode> outcomes_;  // One for each commit.
};

}  // namespace twinlog::engine
