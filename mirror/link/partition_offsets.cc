#include "mirror/link/partition_offsets.h"

#include "common/client/errors.h"
#include "common/client/offsets.h"
#include "mirror/link/last_transaction.h"

namespace twinlog::mirror {
namespace {

bool has(const client::TopicLayouts& topics, const TopicPartition& partition) {
  const client::TopicLayout* layout = find_in(topics, partition.topic);
  return layout != nullptr && partition.partition < std::ssize(layout->leaders);
}

Uuid id_in(const client::TopicLayouts& topics, const std::string& topic) {
  const client::TopicLayout* layout = find_in(topics, topic);
  return layout == nullptr ? Uuid{} : layout->id;
}

std::int64_t offset_in(const client::ListedOffsets& offsets, const TopicPartition& partition) {
  const client::ListedOffset* found = find_in(offsets, partition);
  if (found == nullptr) return 0;
  if (!found->get().known())
    throw Error(ErrorKind::retriable, "a broker gives no offset for {}", to_string(partition));
  return found->offset.value;
}

LeaderEpoch leader_epoch_in(const client::TopicLayouts& topics, const TopicPartition& partition) {
  return has(topics, partition)
             ? topics.at(partition.topic).epochs.at(static_cast<std::size_t>(partition.partition))
             : LeaderEpoch{};
}

// Finds the losses that a worker will find when it next starts each link. Records are fetched only where a
// leader epoch has changed since the last start, and for some links that have stopped behind their source.
// A restored source can have its old epoch, and records in the lost ones' place that are no newer.
Task<> find_unnoticed_losses(FlowContext& flow, std::vector<ListedLink>& links) {
  constexpr Duration longest_pause{3000};
  constexpr int most_stopped = 64;
  int stopped = 0;
  std::vector<CopiedLink> steady;
  std::vector<CopiedLink> changed;
  std::map<TopicPartition, ListedLink*> by_source;
  for (ListedLink& link : links) {
    const LinkProgress* progress = flow.state().progress(link.ends.source);
    if (progress == nullptr || !link.on_source || !link.on_target || !link.failure.empty() ||
        !is_same_pair(progress->position, link.offsets) ||
        flow.topics.judge(link.ends.source.topic) == TopicVerdict::promoted)
      continue;
    const bool is_steady = progress->position.started_under == link.offsets.source_leader_epoch &&
                           progress->position.target_epoch == link.offsets.target_leader_epoch;
    const bool has_stopped = progress->position.source < link.offsets.source_end &&
                             wall_now() - flow.state().stored_at(link.ends.source) > longest_pause;
    const bool is_compared = !is_steady || (has_stopped && ++stopped <= most_stopped);
    (is_compared ? changed : steady).push_back({link.ends, link.offsets, *progress});
    by_source[link.ends.source] = &link;
  }
  co_await find_newer_records(flow.source, steady);
  co_await find_divergence(flow, changed);
  co_await check_last_transactions(flow, changed);
  std::ranges::move(changed, std::back_inserter(steady));
  for (const CopiedLink& found : steady) {
    ListedLink& link = *by_source.at(found.ends.source);
    link.offsets.diverges_at = found.diverges_at;
    link.offsets.target_lost_from = found.offsets.target_lost_from;
    try {
      throw_if_failed(found.failure);
    } catch (const Error& failure) {
      link.failure = failure.what();
    }
  }
}

}  // namespace

Task<std::vector<ListedLink>> list_link_offsets(FlowContext& flow, std::vector<LinkEnds> links,
                                                const client::TopicLayouts& source,
                                                const client::TopicLayouts& target) {
  std::vector<ListedLink> listed_links;
  std::vector<TopicPartition> sources;
  std::vector<TopicPartition> targets;
  std::map<TopicPartition, LeaderEpoch> epochs;
  for (const LinkEnds& link : links) {
    const ListedLink& added =
        listed_links.emplace_back(ListedLink{link, {}, has(source, link.source), has(target, link.target)});
    if (added.on_target) targets.push_back(link.target);
    if (!added.on_source) continue;
    sources.push_back(link.source);
    const LinkProgress* progress = flow.state().progress(link.source);
    if (progress != nullptr && progress->last_epoch().known()) epochs[link.source] = progress->last_epoch();
  }
  const client::LogRanges on_target = co_await client::list_ranges(flow.target_admin, targets);
  const client::LogRanges on_source = co_await client::list_ranges(flow.source_admin, sources);
  client::ListedOffsets epoch_ends = co_await client::list_epoch_ends(flow.source_admin, epochs);

  for (ListedLink& link : listed_links) {
    PartitionOffsets& offsets = link.offsets;
    offsets = {.source_cluster = flow.source_admin.id(),
               .source_topic_id = id_in(source, link.ends.source.topic),
               .target_topic = link.ends.target.topic,
               .target_topic_id = id_in(target, link.ends.target.topic),
               .source_leader_epoch = leader_epoch_in(source, link.ends.source),
               .target_cluster = flow.target_admin.id(),
               .target_leader_epoch = leader_epoch_in(target, link.ends.target)};
    try {
      offsets.target_start = TargetOffset{offset_in(on_target.starts, link.ends.target)};
      offsets.target_end = TargetOffset{offset_in(on_target.ends, link.ends.target)};
      offsets.source_start = SourceOffset{offset_in(on_source.starts, link.ends.source)};
      offsets.source_end = SourceOffset{offset_in(on_source.ends, link.ends.source)};
      const client::ListedOffset& epoch_end = epoch_ends[link.ends.source];
      offsets.source_epoch = epoch_end.epoch;
      offsets.source_epoch_end = SourceOffset{epoch_end.get().value};
    } catch (const Error& failure) {
      link.failure = failure.what();
    }
    // A topic that a site cannot describe is not one that it lacks.
    for (const auto& [topics, name] :
         {std::pair{&source, &link.ends.source}, std::pair{&target, &link.ends.target}}) {
      const client::TopicLayout* layout = find_in(*topics, name->topic);
      if (layout != nullptr && layout->error != protocol::ErrorCode::none &&
          layout->error != protocol::ErrorCode::unknown_topic_or_partition)
        link.failure = client::kafka_error(layout->error, "describing " + name->topic).what();
    }
  }
  co_await find_unnoticed_losses(flow, listed_links);
  co_return listed_links;
}

Task<std::map<TopicPartition, PartitionOffsets>> find_intact_copies(FlowContext& flow,
                                                                    std::vector<LinkEnds> links) {
  std::map<TopicPartition, PartitionOffsets> intact;
  if (links.empty()) co_return intact;
  const client::TopicLayouts source = co_await flow.source_admin.describe_all();
  const client::TopicLayouts target = co_await flow.target_admin.describe_all();
  // As they were before the sites were asked, since they move on meanwhile.
  std::map<TopicPartition, LinkProgress> stored;
  for (const LinkEnds& link : links) {
    if (const LinkProgress* progress = flow.state().progress(link.source))
      stored[link.source].position = progress->position;
  }
  const std::vector<ListedLink> listed = co_await list_link_offsets(flow, std::move(links), source, target);
  for (const ListedLink& link : listed) {
    const LinkProgress* progress = find_in(stored, link.ends.source);
    if (progress != nullptr && link.failure.empty() && link.offsets.kept_end() >= progress->position.target &&
        std::min(link.offsets.source_end, divergence_of(*progress, link.offsets)) >=
            progress->position.source)
      intact.emplace(link.ends.target, link.offsets);
  }
  co_return intact;
}

}  // namespace twinlog::mirror
