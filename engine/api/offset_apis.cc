// The APIs of committed offsets.

#include "common/protocol/messages/offset_commit.h"
#include "common/protocol/messages/offset_delete.h"
#include "common/protocol/messages/offset_fetch.h"
#include "common/protocol/messages/txn_offset_commit.h"
#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {
namespace {

// OffsetCommit: 2 to 4 may choose a retention, 6 adds leader epochs, 7 static members, and 9 members of
// the consumer protocol.
namespace offset_commit_api {

using protocol::OffsetCommitRequest;
using protocol::OffsetCommitResponse;

Timestamp expiry_time(const OffsetCommitRequest& request) {
  constexpr std::int64_t longest_ms = std::int64_t{1} << 62;  // So that the sum cannot overflow.
  if (request.retention_time_ms == -1) return no_timestamp;
  return wall_now() + Duration{std::clamp<std::int64_t>(request.retention_time_ms, 0, longest_ms)};
}

Task<OffsetCommitResponse> handle(const OffsetCommitRequest& request, const RequestContext& context) {
  OffsetCommitBatch batch{request, context, expiry_time(request)};
  if (context.may_on_group(AclOperation::read, request.group_id)) {
    const Committer committer{.member_id = request.member_id,
                              .instance_id = request.group_instance_id,
                              .generation = request.generation_id_or_member_epoch,
                              .version = context.version};
    co_await batch.commit(request.group_id, committer);
  } else {
    batch.refuse_all(ErrorCode::group_authorization_failed);
  }
  co_return batch.response(request);
}

}  // namespace offset_commit_api

// TxnOffsetCommit: 3 names the member, so that one that has lost its partitions is refused, and 5 adds the
// group's partition to the transaction by itself.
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

// OffsetFetch: 2 can ask for all topics and has an error for the group, 7 can refuse offsets that wait for
// a transaction, 8 takes several groups, and 9 checks a member's epoch.
namespace offset_fetch_api {

using Request = protocol::OffsetFetchRequest;
using Response = protocol::OffsetFetchResponse;

Response::Topic refuse_topic(const Request::Topic& topic, ErrorCode error) {
  Response::Topic refused{.name = topic.name};
  for (const std::int32_t index : topic.partition_indexes) {
    refused.partitions.push_back({.partition_index = index, .metadata = "", .error_code = error});
  }
  return refused;
}

// Topics that were asked for by name are refused. The others are left out.
void hide_forbidden_topics(Response::Group& fetched, const Request::Group& asked,
                           const RequestContext& context) {
  const auto forbidden = [&](const auto& topic) {
    return !context.may_on_topic(AclOperation::describe, topic.name);
  };
  std::erase_if(fetched.topics, forbidden);
  if (!asked.topics || fetched.error_code != ErrorCode::none) return;
  for (const Request::Topic& topic : *asked.topics) {
    if (forbidden(topic))
      fetched.topics.push_back(refuse_topic(topic, ErrorCode::topic_authorization_failed));
  }
}

Task<Response::Group> fetch(const Request::Group& asked, bool require_stable, const RequestContext& context) {
  Response::Group fetched{.group_id = asked.group_id, .error_code = ErrorCode::group_authorization_failed};
  if (!context.may_on_group(AclOperation::describe, asked.group_id)) co_return fetched;
  const GroupCoordinator::Query look = [&](const GroupShard& groups, const Step& step) {
    fetched = groups.fetch(asked, require_stable, step);
  };
  const ErrorCode error = co_await context.broker.groups->query(asked.group_id, look);
  if (error != ErrorCode::none) fetched = {.group_id = asked.group_id, .error_code = error};
  hide_forbidden_topics(fetched, asked, context);
  co_return fetched;
}

Task<Response> fetch_single(const Request& request, const RequestContext& context) {
  const Request::Group asked{.group_id = request.group_id, .topics = request.topics};
  Response::Group fetched = co_await fetch(asked, request.require_stable, context);
  Response response{.topics = std::move(fetched.topics), .error_code = fetched.error_code};
  if (context.version < 2 && response.error_code != ErrorCode::none && request.topics) {
    for (const Request::Topic& topic : *request.topics) {
      response.topics.push_back(refuse_topic(topic, response.error_code));
    }
  }
  co_return response;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (context.version < 8) co_return co_await fetch_single(request, context);
  Response response;
  std::set<std::string_view> seen;
  for (const Request::Group& asked : request.groups) {
    if (!seen.insert(asked.group_id).second) continue;
    response.groups.push_back(co_await fetch(asked, request.require_stable, context));
  }
  co_return response;
}

}  // namespace offset_fetch_api

// OffsetDelete. The offsets of topics that the group's members read are refused.
namespace offset_delete_api {

using Request = protocol::OffsetDeleteRequest;
using Response = protocol::OffsetDeleteResponse;

Task<Response> handle(const Request& request, const RequestContext& context) {
  if (!context.may_on_group(AclOperation::remove, request.group_id)) {
    co_return Response{.error_code = ErrorCode::group_authorization_failed};
  }
  Response response;
  for (const Request::Topic& topic : request.topics) {
    response.topics.push_back({.name = topic.name});
    for (const auto& [index] : topic.partitions) {
      response.topics.back().partitions.push_back({index, check_readable(context, topic.name, index)});
    }
  }
  const GroupCoordinator::Change decide = [&](const GroupShard& groups, Step& step) {
    response.error_code = groups.delete_offsets(request.group_id, response.topics, step);
  };
  const ErrorCode error = co_await context.broker.groups->change(request.group_id, decide);
  if (error != ErrorCode::none) response.error_code = error;
  if (response.error_code != ErrorCode::none) response.topics.clear();
  co_return response;
}

}  // namespace offset_delete_api

}  // namespace

std::vector<Handler> offset_apis() {
  return {make_handler(&offset_commit_api::handle), make_handler(&txn_offset_commit_api::handle),
          make_handler(&offset_fetch_api::handle), make_handler(&offset_delete_api::handle)};
}

}  // namespace twinlog::engine
