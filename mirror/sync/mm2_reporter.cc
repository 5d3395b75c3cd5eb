#include "mirror/sync/mm2_reporter.h"

#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {

Mm2Reporter::Mm2Reporter(FlowContext& flow, const Links& links)
    : flow_(&flow),
      links_(&links),
      mm2_offsets_topic_(flow.target_admin,
                         {flow.settings.offset_storage_topic, flow.settings.offset_storage_partitions},
                         flow.settings.offset_storage_replicas, "offset.storage.replication.factor"),
      syncs_topic_(flow.offset_syncs_site(), {flow.offset_syncs_partition().topic},
                   flow.settings.offset_syncs_replicas, "offset-syncs.topic.replication.factor") {}

void Mm2Reporter::for_each_link(
    const std::function<void(const TopicPartition&, const LinkProgress&, const Reported&)>& visit) {
  if (!links_->lease().holds(steady_now())) return;
  std::erase_if(reported_, [this](const auto& entry) { return !links_->is_wanted(entry.first); });
  for (const TopicPartition& source : links_->held()) {
    const LinkProgress* progress = flow_->state().current_progress(source);
    if (progress == nullptr || flow_->topics.is_internal(source.topic)) continue;
    Reported& reported = reported_[source];
    if (const Generation generation = flow_->journal().generation(slot_of(source));
        reported.generation != generation) {
      const Mm2Offset* found = flow_->mm2_offsets.find(source);
      // With no entry MirrorMaker 2 starts at 0, and another writer's entry needs our mark.
      SourceOffset written{0};
      if (found != nullptr) written = found->ours ? found->next.value_or(written) : SourceOffset{};
      reported = {generation, written};
    }
    visit(source, *progress, reported);
  }
}

Task<bool> Mm2Reporter::write_mm2_offsets() {
  const auto lock = co_await writing_mm2_offsets_.lock();
  co_await mm2_offsets_topic_.ensure();
  std::map<TopicPartition, Mm2Offsets::Position> changed;
  for_each_link([&](const TopicPartition& source, const LinkProgress& progress, const Reported& reported) {
    const LinkPosition& position = progress.position;
    if (reported.mm2_offset != position.source) changed[source] = {position.source, position.target};
  });
  try {
    co_await flow_->mm2_offsets.write(changed);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::kafka)) throw;
    mm2_offsets_topic_.doubt();
    throw;
  }
  for (const auto& [source, position] : changed) reported_[source].mm2_offset = position.next;
  co_return true;
}

Task<bool> Mm2Reporter::write_offset_syncs() {
  if (!flow_->settings.emits_offset_syncs) co_return true;
  std::map<TopicPartition, Run> changed;
  std::vector<client::Message> messages;
  for_each_link([&](const TopicPartition& source, const LinkProgress& progress, const Reported& reported) {
    const auto last = progress.map.last();
    if (!last || last->run.count == 0 || reported.synced == last->run) return;
    const Run& run = changed[source] = last->run;
    // MirrorMaker 2 translates nothing before a partition's first sync, so each run gets its start too.
    const bool is_new = !reported.synced || reported.synced->source != run.source;
    if (is_new && run.count > 1)
      messages.push_back(mm2::to_message(mm2::OffsetSync{source, run.source, run.target}));
    messages.push_back(mm2::to_message(mm2::OffsetSync{source, run.source_end() - 1, run.target_end() - 1}));
  });
  co_await syncs_topic_.append(messages);
  for (const auto& [source, run] : changed) reported_[source].synced = run;
  co_return true;
}

}  // namespace twinlog::mirror
