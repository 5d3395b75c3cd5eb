// OffsetCommit: 2 to 4 may choose a retention, 6 adds leader epochs, 7 static members, and 9 members of
// the consumer protocol.

#include "common/protocol/messages/offset_commit.h"

#include "engine/api/group_requests.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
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
}  // namespace

Handler offset_commit_handler() { return make_handler(&offset_commit_api::handle); }

}  // namespace twinlog::engine
