#include "mirror/ops/status/unread_local_copies.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

// After the last copy whose original's topic is gone.
TargetOffset end_of_orphans(const LinkProgress& back, const client::TopicLayout* original) {
  if (original != nullptr && original->id == back.position.source_topic_id)
    return back.position.earlier_topic_end;
  const std::optional<MapEntry> last = back.map.last();
  return last ? last->run.target_end() : back.position.earlier_topic_end;
}

}  // namespace

Task<std::vector<Risk>> find_unread_local_copies(FlowContext& flow, const FlowSnapshot& snapshot,
                                                 const SiteGroups& on_source) {
  const FlowSettings& settings = flow.settings;
  const std::string prefix = settings.target_alias + flow.topics.naming.separator;
  std::vector<std::pair<GroupPartition, Offset>> readers;
  for (const auto& [group, offsets] : on_source.positions) {
    for (const auto& [partition, committed] : offsets) {
      if (settings.groups.accepts(group) && partition.topic.starts_with(prefix) &&
          snapshot.find(partition) == nullptr)
        readers.push_back({{group, partition}, committed.offset});
    }
  }
  std::vector<Risk> risks;
  if (readers.empty() || settings.is_reverse_only || !settings.opposite_topics.include().empty())
    co_return risks;
  co_await flow.neighbours.read_source();
  const State* back = flow.neighbours.into_source(settings.target_alias);
  if (back == nullptr) co_return risks;
  for (const auto& [name, offset] : readers) {
    for (const TopicPartition& local : back->links_into(name.partition)) {
      if (offset >= on_wire(end_of_orphans(*back->progress(local), find_in(snapshot.target, local.topic))))
        continue;
      risks.push_back(
          {"unread records not copied", name.group,
           fmt::format("it is at offset {} of {}, whose originals {} no longer has", offset.value,
                       to_string(name.partition), settings.target_alias),
           fmt::format("let it read on; after a failover it finds them only when it is back on {}",
                       settings.source_alias)});
    }
  }
  co_return risks;
}

}  // namespace twinlog::mirror
