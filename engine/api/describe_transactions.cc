// DescribeTransactions v0. Topics that the caller may not describe are left out.

#include "common/protocol/messages/describe_transactions.h"

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
namespace describe_transactions_api {

using protocol::DescribeTransactionsRequest;
using protocol::DescribeTransactionsResponse;

DescribeTransactionsResponse::Transaction describe(const std::string& id, const RequestContext& context) {
  const auto refuse = [&](ErrorCode error) {
    return DescribeTransactionsResponse::Transaction{.error_code = error,
                                                     .transactional_id = id,
                                                     .transaction_start_time_ms = {},
                                                     .producer_id = ProducerId{0},
                                                     .producer_epoch = ProducerEpoch{0}};
  };
  if (!context.may_on_transaction(AclOperation::describe, id)) {
    return refuse(ErrorCode::transactional_id_authorization_failed);
  }
  if (id.empty()) return refuse(ErrorCode::invalid_request);
  const auto [error, shard] = context.broker.transactions->shard_for(id);
  if (!shard) return refuse(error);
  const Transaction* found = shard->find(id);
  if (found == nullptr) return refuse(ErrorCode::transactional_id_not_found);

  DescribeTransactionsResponse::Transaction result{
      .transactional_id = id,
      .transaction_state = std::string{name(found->state)},
      .transaction_timeout_ms = static_cast<std::int32_t>(found->timeout.count()),
      .transaction_start_time_ms = found->started_at,
      .producer_id = found->producer.id,
      .producer_epoch = found->producer.epoch};
  for (const auto& [topic, index] : found->partitions) {
    if (!context.may_on_topic(AclOperation::describe, topic)) continue;
    if (result.topics.empty() || result.topics.back().topic != topic) result.topics.push_back({topic});
    result.topics.back().partitions.push_back(index);
  }
  return result;
}

DescribeTransactionsResponse handle(const DescribeTransactionsRequest& request,
                                    const RequestContext& context) {
  DescribeTransactionsResponse response;
  std::set<std::string_view> described;
  for (const std::string& id : request.transactional_ids) {
    if (described.insert(id).second) response.transaction_states.push_back(describe(id, context));
  }
  return response;
}

}  // namespace describe_transactions_api
}  // namespace

Handler describe_transactions_handler() { return make_handler(&describe_transactions_api::handle); }

}  // namespace twinlog::engine
