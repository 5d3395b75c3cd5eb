#include "engine/api/fetch_sessions.h"

#include <algorithm>
#include <utility>

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using protocol::FetchRequest;

constexpr std::int32_t starting_epoch = 0;
constexpr std::int32_t closing_epoch = -1;

}  // namespace

void FetchSession::update(const FetchRequest& request) {
  for (const auto& topic : request.topics) {
    for (const auto& partition : topic.partitions) {
      const auto [entry, is_new] = entries_.try_emplace({topic.topic, topic.topic_id, partition.partition});
      if (is_new) entry->second.turn = next_turn_++;
      entry->second.request = partition;
    }
  }
  if (id_ == 0) return;
  for (const auto& topic : request.forgotten_topics_data) {
    for (const std::int32_t index : topic.partitions) entries_.erase({topic.topic, topic.topic_id, index});
  }
}

std::vector<FetchSession::Wanted> FetchSession::wanted() const {
  std::vector<const std::pair<const Key, Entry>*> order;
  order.reserve(entries_.size());
  for (const auto& entry : entries_) order.push_back(&entry);
  std::ranges::sort(order, {}, [](const auto* entry) { return entry->second.turn; });

  std::vector<Wanted> wanted;
  wanted.reserve(order.size());
  for (const auto* entry : order) wanted.push_back({entry->first, entry->second.request});
  return wanted;
}

bool FetchSession::record_response(const Key& key, const protocol::FetchResponse::Partition& result) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return false;
  Entry& entry = found->second;
  const bool has_records = !result.records.bytes.empty() || !result.records.files.empty();
  if (has_records) entry.turn = next_turn_++;
  const std::array offsets{result.high_watermark, result.last_stable_offset, result.log_start_offset};
  const bool moved = std::exchange(entry.last_sent, offsets) != offsets;
  return moved || has_records || result.error_code != ErrorCode::none ||
         result.diverging_epoch.epoch.known() || result.preferred_read_replica.known();
}

FetchSessions::Opened FetchSessions::open(const FetchRequest& request, bool by_topic_id, std::size_t slots,
                                          Instant now) {
  if (request.session_epoch != starting_epoch && request.session_epoch != closing_epoch) {
    return resume(request, by_topic_id, now);
  }
  end(request.session_id);
  auto session = std::make_shared<FetchSession>();
  session->by_topic_id_ = by_topic_id;
  session->last_used_ = now;
  session->update(request);
  if (request.session_epoch == starting_epoch && !session->entries_.empty()) keep(session, slots, now);
  return {.session = std::move(session)};
}

FetchSessions::Opened FetchSessions::resume(const FetchRequest& request, bool by_topic_id, Instant now) {
  const auto found = sessions_.find(request.session_id);
  if (found == sessions_.end()) return {ErrorCode::fetch_session_id_not_found};
  std::shared_ptr<FetchSession> session = found->second;
  if (session->next_epoch_ != request.session_epoch) return {ErrorCode::invalid_fetch_session_epoch};
  if (session->by_topic_id_ != by_topic_id) return {ErrorCode::fetch_session_topic_id_error};

  const bool wraps = session->next_epoch_ == std::numeric_limits<std::int32_t>::max();
  session->next_epoch_ = wraps ? 1 : session->next_epoch_ + 1;
  session->last_used_ = now;
  partition_count_ -= session->entries_.size();
  session->update(request);
  partition_count_ += session->entries_.size();
  if (session->entries_.empty() || partition_count_ > partition_limit) end(session->id_);
  return {.session = std::move(session)};
}

void FetchSessions::keep(const std::shared_ptr<FetchSession>& session, std::size_t slots, Instant now) {
  while (sessions_.size() >= slots || partition_count_ + session->entries_.size() > partition_limit) {
    const auto idle = std::ranges::find_if(
        sessions_, [&](const auto& entry) { return now - entry.second->last_used_ > idle_limit; });
    if (idle == sessions_.end()) return;
    end(idle->first);
  }
  do {
    session->id_ = static_cast<std::int32_t>(random_());  // From 1 to 2^31 - 2.
  } while (!sessions_.emplace(session->id_, session).second);
  partition_count_ += session->entries_.size();
}

void FetchSessions::end(std::int32_t id) {
  if (const auto ended = sessions_.extract(id)) {
    partition_count_ -= ended.mapped()->entries_.size();
    ended.mapped()->id_ = 0;
  }
}

}  // namespace twinlog::engine
