#include "mirror/sync/offset_translator.h"

#include "common/client/offsets.h"
#include "mirror/link/divergence.h"
#include "mirror/link/echo_filter.h"
#include "mirror/sync/group_rules.h"
#include "mirror/sync/shared_offsets.h"

namespace twinlog::mirror {
namespace {

// `listed` is the end of the target's epoch under which the link started.
void forget_copies_after_epoch(LinkProgress& progress, const client::ListedOffset& listed) {
  const TargetOffset end{listed.failure ? 0 : listed.offset.value};
  if (!end.known()) return;
  progress.position.checked = std::min(progress.position.checked, end);
  if (end < progress.position.target)
    progress.rewind(progress.map.to_source(end).value_or(progress.position.source), end);
}

}  // namespace

bool OffsetTranslator::could_be_shared(const FlowContext& flow, const TopicPartition& source,
                                       const std::string& target_topic) {
  if (!has_prefixed_name(flow.settings, source.topic, target_topic)) return true;
  const LinkProgress* progress = flow.state().progress(source);
  return progress != nullptr && (progress->position.has_other_writers() ||
                                 flow.state().links_into({target_topic, source.partition}).size() > 1);
}

Task<OffsetTranslator> OffsetTranslator::look(FlowContext& flow, std::vector<Link> links, Contact contact) {
  OffsetTranslator translator;
  translator.flow_ = &flow;
  if (links.empty()) co_return translator;
  const Instant lately = steady_now() - (announcement_time / 4);
  co_await flow.neighbours.read_target(lately);
  if (contact == Contact::both_sites) co_await flow.neighbours.read_source(lately);

  std::map<TopicPartition, TopicPartition> targets;  // By source.
  std::vector<TopicPartition> asked;
  for (const auto& [source, identities] : links) {
    SharedPartition shared = flow.neighbours.of(source, identities);
    // After a failover and its reversal, this link's map alone describes both partitions.
    if (shared.opposite && !shared.opposite->progress.position.failover_ranges.empty()) {
      shared.opposite.reset();
      shared.is_two_way = false;
    }
    if (!shared.has_other_writers() && !shared.opposite) continue;
    translator.shared_[source].partition = std::move(shared);
    asked.push_back(targets[source] = {identities.target_topic, source.partition});
  }
  const client::ListedOffsets starts =
      co_await client::list_offsets(flow.target_admin, asked, protocol::earliest_timestamp);
  // An unknown start only makes the translation earlier.
  for (auto& [source, shared] : translator.shared_)
    shared.log_start = TargetOffset{std::max<std::int64_t>(starts.at(targets.at(source)).offset.value, 0)};
  co_await translator.forget_lost_sibling_copies(flow.target_admin, targets);
  if (contact == Contact::both_sites) co_await translator.forget_lost_opposite_copies(flow.source_admin);
  co_await translator.forget_lost_opposite_originals(flow.target_admin);
  co_return translator;
}

// A sibling notices a loss on the target only when it next starts, and under exactly-once says so only with
// its next commit. If it started no earlier than this flow's link, that link's own check covers it.
Task<> OffsetTranslator::forget_lost_sibling_copies(client::Cluster& target_site,
                                                    const std::map<TopicPartition, TopicPartition>& targets) {
  std::vector<std::pair<TopicPartition, LinkProgress*>> left;
  for (auto& [source, shared] : shared_) {
    const LinkPosition* own = flow_->state().position(source);
    for (OtherLink& sibling : shared.partition.siblings) {
      const LeaderEpoch epoch = sibling.progress.position.target_epoch;
      if (own != nullptr && epoch.known() && epoch < own->target_epoch)
        left.emplace_back(targets.at(source), &sibling.progress);
    }
  }
  // A request can ask for only one epoch of a partition.
  while (!left.empty()) {
    std::map<TopicPartition, LeaderEpoch> epochs;
    for (const auto& [target, progress] : left) epochs.try_emplace(target, progress->position.target_epoch);
    const client::ListedOffsets ends = co_await client::list_epoch_ends(target_site, epochs);
    std::erase_if(left, [&](const auto& sibling) {
      const auto& [target, progress] = sibling;
      if (progress->position.target_epoch != epochs.at(target)) return false;
      forget_copies_after_epoch(*progress, ends.at(target));
      return true;
    });
  }
}

// The opposite link notices a loss on this flow's source only when it next starts. Until then its map has
// copies at offsets that now hold other records, and a group that has read those has not read the originals.
Task<> OffsetTranslator::forget_lost_opposite_copies(client::Cluster& source_site) {
  std::map<TopicPartition, LeaderEpoch> epochs;
  for (const auto& [source, shared] : shared_) {
    const std::optional<OtherLink>& opposite = shared.partition.opposite;
    if (opposite && opposite->progress.position.target_epoch.known())
      epochs[source] = opposite->progress.position.target_epoch;
  }
  const client::ListedOffsets ends = co_await client::list_epoch_ends(source_site, std::move(epochs));
  for (const auto& [source, listed] : ends)
    forget_copies_after_epoch(shared_.at(source).partition.opposite->progress, listed);
}

// The same holds for a loss on this flow's target: a group that has read the copies of the lost originals has
// not read the records in their place.
Task<> OffsetTranslator::forget_lost_opposite_originals(client::Cluster& target_site) {
  std::map<TopicPartition, LeaderEpoch> epochs;
  for (const auto& [source, shared] : shared_) {
    const std::optional<OtherLink>& opposite = shared.partition.opposite;
    if (opposite && opposite->progress.last_epoch().known())
      epochs[opposite->source] = opposite->progress.last_epoch();
  }
  const client::ListedOffsets ends = co_await client::list_epoch_ends(target_site, std::move(epochs));
  for (auto& [source, shared] : shared_) {
    std::optional<OtherLink>& opposite = shared.partition.opposite;
    const client::ListedOffset* listed = opposite ? find_in(ends, opposite->source) : nullptr;
    if (listed == nullptr || (!listed->failure && !listed->offset.known())) continue;
    LinkProgress& progress = opposite->progress;
    const SourceOffset kept = listed->failure
                                  ? SourceOffset{0}
                                  : progress.divergence(listed->epoch, SourceOffset{listed->offset.value});
    if (kept < progress.position.source) progress.rewind(kept, progress.position.target);
  }
  // A restored site may repeat its epochs. A newer record shows that, but not where the loss began.
  std::vector<CopiedLink> opposites;
  for (const auto& [source, shared] : shared_) {
    if (const std::optional<OtherLink>& opposite = shared.partition.opposite)
      opposites.push_back({{opposite->source, source}, {}, {opposite->progress.position}});
  }
  co_await find_newer_records(target_site, opposites);
  for (const CopiedLink& link : opposites) {
    std::optional<OtherLink>& opposite = shared_.at(link.ends.target).partition.opposite;
    if (opposite && (link.diverges_at || link.failure))
      opposite->progress.rewind(SourceOffset{0}, link.progress.position.target);
  }
}

Translation OffsetTranslator::translate(const std::string& group, const TopicPartition& source,
                                        const LinkProgress& progress,
                                        const client::CommittedOffsets& committed) const {
  const SourceOffset offset{committed.at(source).offset.value};
  const Shared* shared = find_in(shared_, source);
  if (shared == nullptr) return progress.translate_committed(offset);
  const SiblingOffset offset_in = [&](const OtherLink& sibling) {
    if (sibling.alias == flow_->settings.source_alias) {
      const client::CommittedOffset* committed_offset = find_in(committed, sibling.source);
      return SourceOffset{committed_offset == nullptr ? -1 : committed_offset->offset.value};
    }
    const State* state = flow_->neighbours.into_target(sibling.alias);
    const GroupOffset* stored =
        state == nullptr ? nullptr : find_in(state->reports().group_offsets, {group, sibling.source});
    return stored == nullptr ? SourceOffset{}
                             : sibling.progress.position.validate(stored->offset, stored->leader_epoch);
  };
  return translate_shared(progress, offset, shared->partition, offset_in, shared->log_start);
}

OurCommit OffsetTranslator::our_commit(const GroupPartition& target, const TopicPartition& source,
                                       TargetOffset current, OurCommit own) const {
  const Shared* shared = find_in(shared_, source);
  if (shared == nullptr || !current.known()) return own;
  for (const OtherLink& sibling : shared->partition.siblings) {
    const State* state = flow_->neighbours.into_target(sibling.alias);
    const OurCommit theirs = state == nullptr ? OurCommit{} : state->our_commit(target);
    if (current == theirs.offset || current == theirs.earlier) return {current};
  }
  return own;
}

bool OffsetTranslator::passes_uncopied_originals(const TopicPartition& source, TargetOffset current,
                                                 TargetOffset wanted, bool is_our_commit) const {
  const Shared* shared = find_in(shared_, source);
  if (shared == nullptr || !shared->partition.opposite || !current.known() || wanted <= current) return false;
  const OtherLink& opposite = *shared->partition.opposite;
  const SourceOffset from{std::max(current, shared->log_start).value};
  if (passes_uncopied(from, SourceOffset{wanted.value}, opposite.progress, false)) return true;
  // Only a group that has read on the target itself has a claim to what `latest` left behind there.
  if (is_our_commit) return false;
  const State* state = flow_->neighbours.into_source(opposite.alias);
  const FirstStart* start =
      state == nullptr ? nullptr : find_in(state->reports().first_start, opposite.source.topic);
  const auto index = static_cast<std::size_t>(source.partition);
  return start != nullptr && index < start->ends.size() && from < start->ends[index] &&
         start->topic_id == opposite.progress.position.source_topic_id;
}

bool OffsetTranslator::came_from_target(const GroupPartition& source, Offset offset) const {
  const Shared* shared = find_in(shared_, source.partition);
  if (shared == nullptr || !shared->partition.opposite) return false;
  const State* state = flow_->neighbours.into_source(shared->partition.opposite->alias);
  const OurCommit theirs = state == nullptr ? OurCommit{} : state->our_commit(source);
  return offset == on_wire(theirs.offset) || offset == on_wire(theirs.earlier);
}

}  // namespace twinlog::mirror
