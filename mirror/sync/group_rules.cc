#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {

CommitChoice choose_commit(TargetOffset current, OurCommit remembered, TargetOffset translated) {
  if (!current.known()) return {.commits = true};
  if (current == remembered.offset || current == remembered.earlier)
    return {{current}, translated != current};
  return {.commits = translated > current};
}

bool is_before_earlier_topics_end(const TopicPolicy& policy, const TopicPartition& source,
                                  const LinkPosition& position, TargetOffset current) {
  return current.known() && current < position.earlier_topic_end && position.target_topic != source.topic &&
         policy.is_overridden(source.topic) && !policy.is_routed(source.topic);
}

bool means_live_members(protocol::ErrorCode code) {
  using protocol::ErrorCode;
  return code == ErrorCode::unknown_member_id || code == ErrorCode::rebalance_in_progress ||
         code == ErrorCode::illegal_generation || code == ErrorCode::stale_member_epoch ||
         code == ErrorCode::non_empty_group;
}

std::optional<SourceOffset> carry_back(TargetOffset current, OurCommit remembered,
                                       const LinkProgress& progress) {
  const bool has_read_a_copy = current > progress.translate(SourceOffset{0}).offset;
  if (current == remembered.offset || current == remembered.earlier || !has_read_a_copy) return std::nullopt;
  return progress.translate_back(current).offset;
}

bool passes_uncopied(SourceOffset from, SourceOffset to, const LinkProgress& progress,
                     bool starts_at_latest) {
  const LinkPosition& position = progress.position;
  if (from < position.passed_end && to > position.passed_first) return true;
  if (!starts_at_latest || position.adopted_entry.known()) return false;
  // Its first offsets may have held only markers or aborted records.
  if (position.copied_from.known() && from >= position.copied_from) return false;
  const std::optional<MapEntry> entry = progress.map.entry_at(from);
  return !entry || (entry->hole_after && entry->run.source_end() == SourceOffset{0});
}

std::optional<mm2::Checkpoint> next_checkpoint(mm2::Checkpoint wanted, const LinkProgress& progress,
                                               const mm2::Checkpoint* last,
                                               std::optional<SourceOffset> validated) {
  // As with MirrorMaker 2, a partition has no checkpoint until something was copied.
  if (!progress.map.last()) return std::nullopt;
  const SourceOffset from = validated.value_or(wanted.upstream);
  const Translation translation = progress.translate_committed(from);
  wanted.downstream = translation.offset;
  wanted.restarts = mm2::restarts_of(progress.position);
  if (last == nullptr || last->restarts != wanted.restarts) return wanted;
  // MirrorMaker 2 may have known more about its own copies than its compacted syncs tell us.
  const bool is_stale = progress.position.read_to(from) < wanted.upstream;
  const bool last_is_better = !translation.exact && !is_stale && last->upstream <= wanted.upstream &&
                              last->downstream > wanted.downstream &&
                              last->downstream <= progress.position.target;
  if (last_is_better || *last == wanted) return std::nullopt;
  return wanted;
}

}  // namespace twinlog::mirror
