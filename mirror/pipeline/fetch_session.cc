#include "mirror/pipeline/fetch_session.h"

#include <limits>

namespace twinlog::mirror {

using protocol::ErrorCode;

void add_partition(protocol::FetchRequest& request, const LinkAssignment& link, SourceOffset from,
                   std::int32_t max_bytes) {
  if (request.topics.empty() || request.topics.back().topic != link.source.topic)
    request.topics.push_back({link.source.topic, link.source_topic_id});
  // With the epoch, an election ends the link even if it leaves the same broker leading a shorter log.
  request.topics.back().partitions.push_back({.partition = link.source.partition,
                                              .current_leader_epoch = link.source_epoch,
                                              .fetch_offset = on_wire(from),
                                              .partition_max_bytes = max_bytes});
}

void FetchSession::begin(protocol::FetchRequest& request, bool is_wanted) {
  if (std::exchange(is_outdated_, false)) epoch_ = 0;
  if (!is_wanted) epoch_ = no_session;
  // A full request that carries the old id also frees the old session.
  request.session_id = id_;
  request.session_epoch = epoch_;
}

bool FetchSession::include(BatchLink& link) const {
  return std::exchange(link.session_offset, link.fetch_offset) != link.fetch_offset || is_full();
}

void FetchSession::leave_out(BatchLink& link, protocol::FetchRequest& request) const {
  if (!std::exchange(link.session_offset, {}).known() || is_full()) return;
  const LinkAssignment& assignment = link.assignment;
  auto& topics = request.forgotten_topics_data;
  if (topics.empty() || topics.back().topic != assignment.source.topic)
    topics.push_back({assignment.source.topic, assignment.source_topic_id});
  topics.back().partitions.push_back(assignment.source.partition);
}

bool FetchSession::take_response(const protocol::FetchResponse& response) {
  const ErrorCode error = response.error_code;
  const bool is_lost = !is_full() && (error == ErrorCode::fetch_session_id_not_found ||
                                      error == ErrorCode::invalid_fetch_session_epoch ||
                                      error == ErrorCode::fetch_session_topic_id_error);
  if (error != ErrorCode::fetch_session_topic_id_error && error != ErrorCode::invalid_fetch_session_epoch)
    id_ = response.session_id;
  const bool goes_on = error == ErrorCode::none && id_ != 0 && epoch_ != no_session;
  epoch_ = goes_on ? (epoch_ % std::numeric_limits<std::int32_t>::max()) + 1 : 0;
  return !is_lost;
}

}  // namespace twinlog::mirror
