// AddOffsetsToTxn v0-v4: adds the group's partition of __consumer_offsets to the transaction.

#include "common/protocol/messages/add_offsets_to_txn.h"

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
namespace add_offsets_to_txn_api {

using protocol::AddOffsetsToTxnRequest;
using protocol::AddOffsetsToTxnResponse;

constexpr protocol::Version fenced_since = 2;

Task<ErrorCode> add_offsets(const AddOffsetsToTxnRequest& request, const RequestContext& context) {
  if (!context.may_on_transaction(AclOperation::write, request.transactional_id)) {
    co_return ErrorCode::transactional_id_authorization_failed;
  }
  if (!context.may_on_group(AclOperation::read, request.group_id))
    co_return ErrorCode::group_authorization_failed;

  const std::string name{offsets_topic};
  co_await context.metadata.ensure_topic(name);
  const Topic* topic = context.metadata.image().find_topic(name);
  if (topic == nullptr) co_return ErrorCode::coordinator_not_available;
  const std::vector<TopicPartition> wanted{{name, partition_for_key(*topic, request.group_id)}};
  const Producer producer{request.producer_id, request.producer_epoch};
  const auto result = co_await context.broker.transactions->add(request.transactional_id, producer, wanted);
  co_return for_request_version(result.error, context, fenced_since);
}

Task<AddOffsetsToTxnResponse> handle(const AddOffsetsToTxnRequest& request, const RequestContext& context) {
  const ErrorCode error = co_await add_offsets(request, context);
  co_return AddOffsetsToTxnResponse{.error_code = error};
}

}  // namespace add_offsets_to_txn_api
}  // namespace

Handler add_offsets_to_txn_handler() { return make_handler(&add_offsets_to_txn_api::handle); }

}  // namespace twinlog::engine
