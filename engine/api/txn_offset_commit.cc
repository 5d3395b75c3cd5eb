// TxnOffsetCommit: 3 names the member, so that one that has lost its partitions is refused, and 5 adds the
// group's partition to the transaction by itself.

#include "common/protocol/messages/txn_offset_commit.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {
namespace {
namespace txn_offset_commit_api {

using Request = protocol::TxnOffsetCommitRequest;
using Response = protocol::TxnOffsetCommitResponse;

ErrorCode for_client(ErrorCode error, protocol::Version version) {
  switch (error) {
    case ErrorCode::producer_fenced: return ErrorCode::invalid_producer_epoch;
    case ErrorCode::transaction_abortable: return version >= 4 ? error : ErrorCode::invalid_txn_state;
    case ErrorCode::concurrent_transactions:
      return ErrorCode::coordinator_load_in_progress;  // Clients retry this.
    default: return error;
  }
}

Task<ErrorCode> enter_transaction(const Request& request, const RequestContext& context) {
  if (request.group_id.empty()) co_return ErrorCode::invalid_group_id;
  const std::optional<TopicPartition> partition = context.broker.groups->partition_of(request.group_id);
  if (!partition) co_return ErrorCode::not_coordinator;
  const Producer producer{request.producer_id, request.producer_epoch};
  const ErrorCode error = co_await context.broker.transactions->verify_write(
      request.transactional_id, producer, *partition, context.version >= 5);
  co_return for_client(error, context.version);
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  OffsetCommitBatch batch{request, context, no_timestamp};
  if (!context.may_on_transaction(AclOperation::write, request.transactional_id)) {
    batch.refuse_all(ErrorCode::transactional_id_authorization_failed);
  } else if (!context.may_on_group(AclOperation::read, request.group_id)) {
    batch.refuse_all(ErrorCode::group_authorization_failed);
  } else if (!batch.empty()) {
    const Committer committer{request.member_id, request.group_instance_id, request.generation_id,
                              context.version, true};
    const records::ProducerStamp producer{request.producer_id, request.producer_epoch};
    const ErrorCode error = co_await enter_transaction(request, context);
    if (error == ErrorCode::none) {
      co_await batch.commit(request.group_id, committer,
                            producer);  // Appends before the transaction can end.
    } else {
      batch.refuse_rest(error);
    }
  }
  co_return batch.response(request);
}

}  // namespace txn_offset_commit_api
}  // namespace

Handler txn_offset_commit_handler() { return make_handler(&txn_offset_commit_api::handle); }

}  // namespace twinlog::engine
