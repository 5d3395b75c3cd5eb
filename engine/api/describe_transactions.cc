// DescribeTransactions v0. Topics that the caller may not describe are left out.

#include "common/protocol/messages/describe_transactions.h"

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
namespace describe_transactions_api {

using protocol::DescribeTransactionsRequest;
using protocol::DescribeTransactionsResponse;

DescribeTransactionsResponse::Transaction describe(const std::string& id, const Call& call) {
  const auto refuse = [&](ErrorCode error) {
    return DescribeTransactionsResponse::Transaction{.error_code = error,
                                                     .transactional_id = id,
                                                     .transaction_start_time_ms = {},
                                                     .producer_id = ProducerId{0},
                                                     .producer_epoch = ProducerEpoch{0}};
  };
  if (!call.may_on_transaction(AclOperation::describe, id)) {
    return refuse(ErrorCode::transactional_id_authorization_failed);
  }
  if (id.empty()) return refuse(ErrorCode::invalid_request);
  const auto [error, shard] = call.broker.transactions->home_of(id);
  if (!shard) return refuse(error);
  const Transaction* found = shard->find(id);
  if (found == nullptr) return refuse(ErrorCode::transactional_id_not_found);

  DescribeTransactionsResponse::Transaction answer{
      .transactional_id = id,
      .transaction_state = std::string{name(found->state)},
      .transaction_timeout_ms = static_cast<std::int32_t>(found->timeout.count()),
      .transaction_start_time_ms = found->started_at,
      .producer_id = found->producer.id,
      .producer_epoch = found->producer.epoch};
  for (const auto& [topic, index] : found->partitions) {
    if (!call.may_on_topic(AclOperation::describe, topic)) continue;
    if (answer.topics.empty() || answer.topics.back().topic != topic) answer.topics.push_back({topic});
    answer.topics.back().partitions.push_back(index);
  }
  return answer;
}

DescribeTransactionsResponse handle(const DescribeTransactionsRequest& request, const Call& call) {
  DescribeTransactionsResponse response;
  std::set<std::string_view> described;
  for (const std::string& id : request.transactional_ids) {
    if (described.insert(id).second) response.transaction_states.push_back(describe(id, call));
  }
  return response;
}

}  // namespace describe_transactions_api
}  // namespace

Handler describe_transactions_handler() { return make_handler(&describe_transactions_api::handle); }

}  // namespace twinlog::engine
