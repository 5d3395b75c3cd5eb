#include "mirror/ops/status/snapshot.h"

#include <algorithm>

#include "common/io/loop.h"
#include "mirror/link/last_transaction.h"
#include "mirror/sync/loop_guard.h"

namespace twinlog::mirror {
namespace {

const TopicPartition& source_of(const LinkSnapshot& link) { return link.ends.source; }

// Those that MirrorMaker 2 has copied, and that no worker has started since the takeover.
Task<std::set<TopicPartition>> find_unstarted_links(FlowContext& flow, const client::TopicLayouts& target,
                                                    const TopicTest& is_chosen) {
  std::set<TopicPartition> sources;
  if (flow.state().source_cluster().empty()) co_return sources;
  const std::string prefix = flow.topics.naming.remote_topic("");
  for (const auto& [copy, layout] : target) {
    const std::string name = copy.starts_with(prefix) ? copy.substr(prefix.size()) : copy;
    if (!is_chosen(name) || !flow.topics.covers(name) || flow.topics.target_topic(name) != copy) continue;
    for (const TopicPartition& source : layout.partitions(name)) {
      if (flow.state().progress(source) == nullptr) sources.insert(source);
    }
  }
  if (!sources.empty()) co_await flow.mm2_offsets.read();
  std::erase_if(sources, [&flow](const TopicPartition& source) {
    const Mm2Offset* entry = flow.mm2_offsets.find(source);
    return entry == nullptr || entry->ours || !entry->next;
  });
  co_return sources;
}

// As a worker would start it, from what the target alone knows.
LinkProgress adopted_progress(const FlowContext& flow, const LinkSnapshot& link) {
  const Mm2Offset* entry = flow.mm2_offsets.find(link.ends.source);
  PartitionOffsets offsets = link.offsets;
  offsets.source_cluster = flow.state().source_cluster();
  offsets.source_start = SourceOffset{0};
  offsets.source_end = entry->next.value();
  return place({.mm2_offset = entry}, offsets, StartAt::earliest).progress;
}

std::vector<LinkEnds> links_in_snapshot(const FlowContext& flow, const FlowSnapshot& snapshot,
                                        const TopicTest& is_chosen, std::set<TopicPartition> sources) {
  const TopicPolicy& policy = flow.topics;
  for (const auto& [name, layout] : snapshot.source) {
    if (!is_chosen(name) || !policy.covers(name)) continue;
    for (const TopicPartition& each : layout.partitions(name)) sources.insert(each);
  }
  for (const TopicPartition& source : flow.state().links()) {
    const bool is_known = snapshot.has_source ? policy.judge(source.topic) == TopicVerdict::promoted
                                              : policy.covers(source.topic);
    if (is_known && is_chosen(source.topic)) sources.insert(source);
  }
  std::vector<LinkEnds> links;
  links.reserve(sources.size());
  for (const TopicPartition& source : sources)
    links.push_back({source, {policy.target_topic(source.topic), source.partition}});
  return links;
}

LinkSnapshot with_progress(ListedLink listed_links, FlowContext& flow, bool has_source) {
  LinkSnapshot link{std::move(listed_links)};
  link.awaits_reset = flow.journal().pending_reset(link.ends.source) != nullptr;
  const LinkProgress* progress = flow.state().progress(link.ends.source);
  if (progress == nullptr) return link;
  if (!has_source) link.offsets.source_cluster = progress->position.source_cluster;
  link.has_stale_progress =
      !link.on_target || (has_source && !link.on_source) || !is_same_pair(progress->position, link.offsets);
  if (!link.has_stale_progress) link.progress = *progress;
  return link;
}

// A distant site's other brokers may take seconds to connect and log in.
Task<client::TopicLayouts> describe_source(FlowContext& flow) {
  constexpr Duration patience{5000};
  constexpr Duration pause{500};
  client::TopicLayouts topics = co_await flow.source_admin.describe_all();
  const Instant deadline = steady_now() + patience;
  while (!topics.empty() && topics.begin()->second.is_unconfirmed && steady_now() < deadline) {
    co_await io::sleep_for(pause);
    topics = co_await flow.source_admin.describe_all();
  }
  co_return topics;
}

// No link will start again before a forced failover, and notice.
Task<> forget_what_target_lost(FlowContext& flow, FlowSnapshot& snapshot) {
  std::vector<LinkSnapshot*> running;
  std::vector<CopiedLink> copied;
  for (LinkSnapshot& link : snapshot.links) {
    if (!link.progress || !link.failure.empty()) continue;
    const LinkPosition& position = link.progress->position;
    const bool is_steady = position.target_epoch == link.offsets.target_leader_epoch &&
                           position.target <= link.offsets.target_end;
    if (is_steady || flow.topics.promotion(link.ends.source.topic).stage == Promotion::Stage::done) continue;
    running.push_back(&link);
    copied.push_back({link.ends, link.offsets, *link.progress});
  }
  co_await check_target_epochs(flow, copied);
  for (std::size_t index = 0; index < running.size(); ++index) {
    if (copied[index].failure) running[index]->failure = copied[index].failure->what();
  }
  // An open transaction must not hold up a forced failover. The failback looks again.
  co_await check_last_transactions(flow, copied, Contact::target_only);
  for (std::size_t index = 0; index < running.size(); ++index) {
    LinkSnapshot& link = *running[index];
    const TargetOffset kept_end = copied[index].offsets.kept_end();
    if (forget_lost_copies(*link.progress, kept_end)) link.offsets.target_lost_from = kept_end;
  }
}

}  // namespace

TopicTest data_topics(const FlowContext& flow, NameFilter chosen) {
  return [policy = &flow.topics, chosen = std::move(chosen)](const std::string& topic) {
    return chosen.accepts(topic) && !policy->is_heartbeats(topic) && !policy->is_internal(topic) &&
           !policy->promotion(topic).is_retired;
  };
}

std::int64_t LinkSnapshot::lag() const {
  const SourceOffset next =
      std::max(offsets.source_start, progress ? progress->position.source : SourceOffset{0});
  return std::max<std::int64_t>(offsets.source_end - next, 0);
}

SourceOffset LinkSnapshot::source_divergence() const {
  const auto& position = progress->position;
  // Without epochs of its own, the progress takes a clean election for a loss, unless its copies show
  // otherwise.
  const bool has_later_copies =
      progress->has_copies_from(std::max(offsets.source_epoch_end, offsets.source_start));
  const SourceOffset divergence = position.source_epochs.empty() && has_later_copies
                                      ? offsets.diverges_at.value_or(position.source)
                                      : divergence_of(*progress, offsets);
  return divergence > offsets.source_end ? offsets.source_start : divergence;
}

bool LinkSnapshot::is_drained() const {
  return failure.empty() && progress && !awaits_reset && progress->position.source == offsets.source_end &&
         progress->position.target <= offsets.kept_end();
}

const LinkSnapshot* FlowSnapshot::find(const TopicPartition& name) const {
  const auto found = std::ranges::lower_bound(links, name, {}, source_of);
  return found == links.end() || source_of(*found) != name ? nullptr : &*found;
}

std::set<std::string> FlowSnapshot::topics() const {
  std::set<std::string> names;
  for (const LinkSnapshot& link : links) names.insert(link.ends.source.topic);
  return names;
}

void FlowSnapshot::require_responses() const {
  for (const LinkSnapshot& link : links) {
    if (!link.failure.empty()) throw Error(ErrorKind::retriable, "{}", link.failure);
  }
}

Task<FlowSnapshot> take_snapshot(FlowContext& flow, TopicTest is_chosen, Contact contact) {
  FlowSnapshot snapshot{.has_source = contact == Contact::both_sites};
  co_await flow.store.refresh();
  snapshot.target = co_await flow.target_admin.describe_all();
  if (snapshot.has_source) snapshot.source = co_await describe_source(flow);
  co_await learn_origins(flow, snapshot.has_source ? &snapshot.source : nullptr, snapshot.target);
  std::set<TopicPartition> unstarted;
  if (!snapshot.has_source) unstarted = co_await find_unstarted_links(flow, snapshot.target, is_chosen);
  const std::vector<LinkEnds> links = links_in_snapshot(flow, snapshot, is_chosen, unstarted);
  std::vector<ListedLink> listed_links =
      co_await list_link_offsets(flow, links, snapshot.source, snapshot.target);
  for (ListedLink& listed : listed_links) {
    LinkSnapshot& link =
        snapshot.links.emplace_back(with_progress(std::move(listed), flow, snapshot.has_source));
    if (!link.progress && link.failure.empty() && unstarted.contains(link.ends.source))
      link.progress = adopted_progress(flow, link);
    if (link.failure.empty() && link.on_source && snapshot.source.at(link.ends.source.topic).is_unconfirmed)
      link.failure = fmt::format("only one broker of {} responds, and it may be cut off from the others",
                                 flow.settings.source_alias);
  }
  if (!snapshot.has_source) co_await forget_what_target_lost(flow, snapshot);
  co_return snapshot;
}

Task<OffsetTranslator> translator_for(FlowContext& flow, const FlowSnapshot& snapshot) {
  std::vector<OffsetTranslator::Link> links;
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.progress && OffsetTranslator::could_be_shared(flow, link.ends.source, link.ends.target.topic))
      links.push_back({link.ends.source, link.offsets.identities()});
  }
  return OffsetTranslator::look(flow, std::move(links),
                                snapshot.has_source ? Contact::both_sites : Contact::target_only);
}

Task<FlowSnapshot> take_best_snapshot(FlowContext& flow, TopicTest is_chosen) {
  std::string failure;
  try {
    co_await flow.source_admin.describe_brokers();
  } catch (const Error& error) {
    failure = error.what();
  }
  const Contact contact = failure.empty() ? Contact::both_sites : Contact::target_only;
  FlowSnapshot snapshot = co_await take_snapshot(flow, is_chosen, contact);
  snapshot.source_failure = failure;
  co_return snapshot;
}

}  // namespace twinlog::mirror
