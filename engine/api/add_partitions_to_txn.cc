// AddPartitionsToTxn v0-v3; later versions pass only between brokers. It adds all partitions or none.

#include "common/protocol/messages/add_partitions_to_txn.h"

#include "engine/api/request_limits.h"
#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
namespace add_partitions_to_txn_api {

using protocol::AddPartitionsToTxnRequest;
using protocol::AddPartitionsToTxnResponse;

constexpr protocol::Version fenced_since = 2;

ErrorCode check(const RequestContext& context, const std::string& name, std::int32_t index) {
  if (!context.may_on_topic(AclOperation::write, name)) return ErrorCode::topic_authorization_failed;
  const Topic* topic = context.metadata.image().find_topic(name);
  return topic != nullptr && topic->has_partition(index) ? ErrorCode::none
                                                         : ErrorCode::unknown_topic_or_partition;
}

Task<AddPartitionsToTxnResponse> handle(const AddPartitionsToTxnRequest& request,
                                        const RequestContext& context) {
  check_request_limits(request.v3_and_below_topics, &AddPartitionsToTxnRequest::Topic::name,
                       &AddPartitionsToTxnRequest::Topic::partitions);
  const std::string& id = request.v3_and_below_transactional_id;
  const bool allowed = context.may_on_transaction(AclOperation::write, id);
  ErrorCode error = allowed ? ErrorCode::none : ErrorCode::transactional_id_authorization_failed;

  AddPartitionsToTxnResponse response;
  auto& results = response.results_by_topic_v3_and_below;
  std::set<TopicPartition> names;
  for (const auto& topic : request.v3_and_below_topics) {
    results.push_back({topic.name});
    for (const std::int32_t index : topic.partitions) {
      const ErrorCode refusal = allowed ? check(context, topic.name, index) : ErrorCode::none;
      results.back().results_by_partition.push_back({index, refusal});
      if (refusal != ErrorCode::none) error = ErrorCode::operation_not_attempted;
      if (error == ErrorCode::none) names.insert({topic.name, index});
    }
  }
  if (error == ErrorCode::none) {
    const Producer producer{request.v3_and_below_producer_id, request.v3_and_below_producer_epoch};
    const std::vector<TopicPartition> wanted{names.begin(), names.end()};
    const auto result = co_await context.broker.transactions->add(id, producer, wanted);
    error = for_request_version(result.error, context, fenced_since);
  }
  for (auto& topic : results) {
    for (auto& result : topic.results_by_partition) {
      if (result.partition_error_code == ErrorCode::none) result.partition_error_code = error;
    }
  }
  co_return response;
}

}  // namespace add_partitions_to_txn_api
}  // namespace

Handler add_partitions_to_txn_handler() { return make_handler(&add_partitions_to_txn_api::handle); }

}  // namespace twinlog::engine
