#include "engine/api/group_requests.h"

namespace twinlog::engine {

GroupClient group_client(const RequestContext& context) {
  return {.id = context.client_id,
          .host = '/' + context.session.host,  // As Java prints an address.
          .version = context.version,
          .may_describe = [&context](const std::string& topic) {
            return context.may_on_topic(AclOperation::describe, topic);
          }};
}

ErrorCode check_readable(const RequestContext& context, const std::string& topic, std::int32_t partition) {
  if (!context.may_on_topic(AclOperation::read, topic)) return ErrorCode::topic_authorization_failed;
  const Topic* found = context.metadata.image().find_topic(topic);
  return found != nullptr && found->has_partition(partition) ? ErrorCode::none
                                                             : ErrorCode::unknown_topic_or_partition;
}

std::vector<std::string> distinct(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  std::vector<std::string> kept;
  for (const std::string& name : names) {
    if (seen.insert(name).second) kept.push_back(name);
  }
  return kept;
}

void OffsetCommitBatch::add(const std::string& topic, std::int32_t partition, CommittedOffset offset) {
  checks_.push_back(check_readable(*context_, topic, partition));
  if (checks_.back() != ErrorCode::none) return;
  offset.commit_time = wall_now();
  offset.topic_id = context_->metadata.image().find_topic(topic)->id;
  commits_.push_back({{topic, partition}, std::move(offset)});
}

Task<> OffsetCommitBatch::commit(const std::string& group_id, const Committer& committer,
                                 records::ProducerStamp producer) {
  if (empty()) co_return;
  const GroupCoordinator::Change decide = [&](GroupShard& groups, Step& step) {
    outcomes_ = groups.commit(group_id, committer, commits_, step);
  };
  const ErrorCode error = co_await context_->broker.groups->change(group_id, decide, producer);
  if (error != ErrorCode::none) refuse_rest(error);
}

}  // namespace twinlog::engine
