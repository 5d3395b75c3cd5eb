#include "mirror/sync/first_start.h"

#include "common/client/offsets.h"

namespace twinlog::mirror {
namespace {

bool has_own_entry(const Mm2Offsets& mm2_offsets, const client::TopicLayouts& topics) {
  for (const auto& [name, layout] : topics) {
    for (const TopicPartition& source : layout.partitions(name)) {
      const Mm2Offset* entry = mm2_offsets.find(source);
      if (entry != nullptr && entry->ours && entry->next) return true;
    }
  }
  return false;
}

}  // namespace

Task<bool> note_first_start(FlowContext& flow) {
  if (flow.settings.start_at != StartAt::latest || flow.state().reports().first_start.contains(""))
    co_return true;
  // If the flow has run before, a partition that it should copy and has no progress for is new.
  // mm2-offsets tells so even if the state topic was lost.
  const bool has_progress = !flow.state().links().empty();
  Mm2Offsets mm2_offsets = flow.mm2_offsets;
  co_await mm2_offsets.read();
  const client::TopicLayouts topics = co_await flow.source_admin.describe_all();
  const bool has_run = has_progress || has_own_entry(mm2_offsets, topics);
  std::vector<TopicPartition> copied;
  for (const auto& [name, layout] : topics) {
    if (has_run || !flow.topics.covers(name)) continue;
    for (const TopicPartition& each : layout.partitions(name)) copied.push_back(each);
  }
  const client::ListedOffsets ends = co_await client::list_offsets(
      flow.source_admin, copied, protocol::latest_timestamp, protocol::IsolationLevel::read_committed);
  for (const auto& [name, layout] : topics) {
    if (has_run && flow.topics.covers(name)) continue;
    FirstStart start{layout.id};
    for (std::int32_t index = 0; index < std::ssize(layout.leaders); ++index) {
      const client::ListedOffset* end = find_in(ends, {name, index});
      start.ends.emplace_back(end == nullptr ? -1 : end->offset.value);
    }
    flow.journal().note(state_record::first_start(name, start));
  }
  flow.journal().note(state_record::first_start("", FirstStart{}));
  co_await flow.store.store_notes();
  co_await flow.store.follow();
  co_return true;
}

}  // namespace twinlog::mirror
