// ListTransactions v0-v2. Version 1 filters by age, and 2 by a pattern in RE2's syntax.

#include "common/protocol/messages/list_transactions.h"

#include <re2/re2.h>

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
namespace list_transactions_api {

using protocol::ListTransactionsRequest;
using protocol::ListTransactionsResponse;

ListTransactionsResponse handle(const ListTransactionsRequest& request, const RequestContext& context) {
  const re2::RE2 pattern{request.transactional_id_pattern.value_or(""), re2::RE2::Quiet};
  if (!pattern.ok()) return {.error_code = ErrorCode::invalid_regular_expression};

  ListTransactionsResponse response;
  const std::set<std::string_view> states{request.state_filters.begin(), request.state_filters.end()};
  const std::set<ProducerId> producers{request.producer_id_filters.begin(),
                                       request.producer_id_filters.end()};
  for (const std::string_view state : states) {
    if (!is_transaction_state_name(state)) response.unknown_state_filters.emplace_back(state);
  }
  const Timestamp now = wall_now();
  for (const auto& [error, shard] : context.broker.transactions->led_shards()) {
    if (!shard) return {.error_code = error};
    for (const auto& [id, transaction] : shard->all()) {
      const bool wanted =
          (states.empty() || states.contains(name(transaction.state))) &&
          (producers.empty() || producers.contains(transaction.producer.id)) &&
          (request.duration_filter < 0 || now - transaction.started_at > Duration{request.duration_filter}) &&
          (pattern.pattern().empty() || re2::RE2::FullMatch(id, pattern));
      if (wanted && context.may_on_transaction(AclOperation::describe, id)) {
        response.transaction_states.push_back(
            {id, transaction.producer.id, std::string{name(transaction.state)}});
      }
    }
  }
  return response;
}

}  // namespace list_transactions_api
}  // namespace

Handler list_transactions_handler() { return make_handler(&list_transactions_api::handle); }

}  // namespace twinlog::engine
