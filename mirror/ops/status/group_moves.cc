#include "mirror/ops/status/group_moves.h"

#include "mirror/sync/committed_epochs.h"
#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {
namespace {

// A checkpoint has no leader epoch. So the group's offset may count records that the source lost at an
// election which the link had not reached yet.
Translation translate_upstream(const mm2::Checkpoint& checkpoint, const LinkProgress& progress) {
  const Translation now = progress.translate_committed(checkpoint.upstream);
  for (const EpochStart& start : progress.position.source_epochs) {
    const TargetOffset first = progress.translate(start.first).offset;
    if (checkpoint.downstream <= first && first < now.offset) return {first, false};
  }
  return now;
}

// The progress may have come further since the checkpoint was written.
Translation translate_again(const mm2::Checkpoint& checkpoint, const LinkSnapshot& link, bool keeps_offsets) {
  // One from before the link began again says nothing about the records that are there now.
  if (checkpoint.restarts != mm2::restarts_of(link.progress->position))
    return {link.offsets.target_start, false};
  const Translation now = translate_upstream(checkpoint, *link.progress);
  // One among the copies of lost records may have counted those.
  const TargetOffset first =
      std::max(link.progress->translate(SourceOffset{0}).offset, link.progress->position.orphans_end);
  const bool is_of_this_progress = now.offset == checkpoint.downstream || checkpoint.downstream > first;
  Translation best = is_of_this_progress && now.offset >= checkpoint.downstream
                         ? now
                         : Translation{checkpoint.downstream, false};
  if (keeps_offsets && !now.exact && now == link.progress->translate(checkpoint.upstream))
    best = {TargetOffset{checkpoint.upstream.value}};
  return best.offset > link.offsets.kept_end() ? Translation{link.offsets.kept_end(), false} : best;
}

// The checkpoint of a shared partition has regard to the other writers, and this link's map has not.
Translation translate_shared_again(const mm2::Checkpoint& checkpoint, const LinkSnapshot& link) {
  const bool is_current = checkpoint.restarts == mm2::restarts_of(link.progress->position);
  return {is_current ? std::min(checkpoint.downstream, link.offsets.kept_end()) : link.offsets.target_start,
          false};
}

// Whether the committed offset counts copies that the target has lost, and so would skip what takes their
// place.
bool is_past_lost_copies(TargetOffset current, OurCommit ours, const PartitionOffsets& offsets) {
  const bool is_ours = current == ours.offset || current == ours.earlier;
  return current > (is_ours ? offsets.kept_end() : offsets.target_end);
}

std::string_view note_on(const GroupMove& move) {
  if (move.blocker == GroupMove::Blocker::members) return "it has members there, and is not moved";
  if (move.blocker == GroupMove::Blocker::no_share_groups) return "that site has no share groups";
  return move.result() > move.wanted ? "it is further there already, and is not lowered" : "";
}

}  // namespace

bool is_same_place(const LinkSnapshot& link, TargetOffset wanted, TargetOffset current) {
  const LinkPosition& position = link.progress->position;
  const std::optional<MapEntry> last = link.progress->map.entry_at(current - 1);
  // The marker of the link's last transaction may not be checked yet.
  const TargetOffset known_end =
      std::min(std::max(position.checked, position.target + 1), link.offsets.target_end);
  return last && !last->hole_after && last->run.target_end() <= wanted && current <= known_end &&
         !position.has_other_writers();
}

std::vector<GroupMove> exact_moves(const MoveFacts& facts, const SiteGroups& on_source) {
  std::vector<GroupMove> moves;
  const ProgressOf progress_of = [&facts](const TopicPartition& source) {
    const LinkSnapshot* link = facts.snapshot.find(source);
    return link != nullptr && link->progress ? &*link->progress : nullptr;
  };
  for (const auto& [group, fetched] : on_source.positions) {
    if (!facts.followed.accepts(group)) continue;
    const client::CommittedOffsets positions = validate_offsets(facts.state, group, fetched, progress_of);
    for (const auto& [source, committed_offset] : positions) {
      const LinkSnapshot* link = facts.snapshot.find(source);
      if (link == nullptr || !link->progress) continue;
      const TopicPartition& target = link->ends.target;
      const SourceOffset from{committed_offset.offset.value};
      const auto [wanted, is_exact] = facts.translator.translate(group, source, *link->progress, positions);
      const bool exact = is_exact && committed_offset.offset == fetched.at(source).offset;
      const TargetOffset current{facts.on_target.position(group, target).value};
      const OurCommit ours = facts.translator.our_commit({group, target}, source, current,
                                                         facts.state.our_commit({group, target}));
      const bool is_from_there =
          current.known() && facts.translator.came_from_target({group, source}, committed_offset.offset);
      const bool commits = !is_from_there && choose_commit(current, ours, wanted).commits;
      moves.push_back(
          {group, source, target, from, wanted, current, exact, commits, committed_offset.metadata});
      if (!is_from_there && !commits && current > wanted && !is_same_place(*link, wanted, current))
        moves.back().blocker = GroupMove::Blocker::ahead;
    }
  }
  return moves;
}

std::vector<GroupMove> moves_from_copies(const MoveFacts& facts, const SiteGroups& on_source,
                                         const State& opposite, const TopicTest& is_chosen) {
  const auto has = [](const client::TopicLayouts& site, const std::string& topic, const Uuid& id) {
    return site.contains(topic) && site.at(topic).id == id;
  };
  std::vector<GroupMove> moves;
  for (const TopicPartition& original : opposite.links()) {
    const LinkProgress& progress = *opposite.progress(original);
    const TopicPartition copy{progress.position.target_topic, original.partition};
    const bool is_current = has(facts.snapshot.target, original.topic, progress.position.source_topic_id) &&
                            has(facts.snapshot.source, copy.topic, progress.position.target_topic_id);
    if (!is_current || !is_chosen(original.topic) || facts.snapshot.find(copy) != nullptr) continue;
    for (const auto& [group, positions] : on_source.positions) {
      const client::CommittedOffset* committed_offset = find_in(positions, copy);
      if (committed_offset == nullptr || !facts.followed.accepts(group)) continue;
      const TargetOffset read_to{committed_offset->offset.value};
      const auto [back, exact] = progress.translate_back(read_to);
      const TargetOffset current{facts.on_target.position(group, original).value};
      // Without an offset there, auto.offset.reset could have it skip them all.
      if (current.known() && (!carry_back(read_to, {}, progress) || back.value <= current.value)) continue;
      moves.push_back({group, copy, original, SourceOffset{committed_offset->offset.value},
                       TargetOffset{back.value}, current, exact, true, committed_offset->metadata});
      moves.back().is_from_copy = true;
    }
  }
  return moves;
}

std::vector<GroupMove> last_known_moves(const MoveFacts& facts, const Checkpoints& checkpoints,
                                        const FlowSettings& flow) {
  std::multimap<TopicPartition, const LinkSnapshot*> by_target;
  for (const LinkSnapshot& link : facts.snapshot.links) {
    if (link.progress) by_target.emplace(link.ends.target, &link);
  }
  std::set<GroupPartition> known;
  for (const auto& [name, checkpoint] : checkpoints) known.insert(name);
  for (const auto& [group, positions] : facts.on_target.positions) {
    for (const auto& [target, committed_offset] : positions) known.insert({group, target});
  }

  std::vector<GroupMove> moves;
  for (const GroupPartition& name : known) {
    if (!facts.followed.accepts(name.group)) continue;
    const TargetOffset current{facts.on_target.position(name.group, name.partition).value};
    const StoredCheckpoint* checkpoint = find_in(checkpoints, name);
    for (auto [entry, end] = by_target.equal_range(name.partition); entry != end; ++entry) {
      const LinkSnapshot& link = *entry->second;
      GroupMove& move = moves.emplace_back(
          GroupMove{name.group, link.ends.source, name.partition, {}, current, current, false});
      move.commits = is_past_lost_copies(current, facts.state.our_commit(name), link.offsets);
      if (move.commits) move.wanted = link.offsets.kept_end();
      if (checkpoint == nullptr) continue;
      const GroupOffset* shared =
          find_in(facts.state.reports().group_offsets, {name.group, link.ends.source});
      const auto [wanted, exact] = shared != nullptr || facts.translator.is_shared(link.ends.source)
                                       ? translate_shared_again(*checkpoint, link)
                                       : translate_again(*checkpoint, link, flow.keeps_offsets);
      move.from = shared != nullptr ? shared->offset : checkpoint->upstream;
      move.wanted = wanted;
      move.exact = exact;
      move.commits |= wanted > current;
      // Without group sync, nothing has kept up the offset that an earlier switch left.
      if (!flow.sync_group_offsets && checkpoint->restarts == mm2::restarts_of(link.progress->position) &&
          shared == nullptr)
        move.commits |= choose_commit(current, facts.state.our_commit(name), wanted).commits;
      move.metadata = checkpoint->metadata;
      move.checkpointed = checkpoint->written;
    }
  }
  return moves;
}

std::vector<GroupMove> last_known_moves_from_copies(const MoveFacts& facts, const Checkpoints& checkpoints,
                                                    const FlowSettings& flow, const TopicTest& is_chosen) {
  std::vector<GroupMove> moves;
  for (const auto& [name, checkpoint] : checkpoints) {
    const auto& [topic, partition] = name.partition;
    const client::TopicLayout* layout = find_in(facts.snapshot.target, topic);
    const TargetOffset current{facts.on_target.position(name.group, name.partition).value};
    if (layout == nullptr || checkpoint.restarts != mm2::restarts_of_local(layout->id) || !is_chosen(topic) ||
        !facts.followed.accepts(name.group) || checkpoint.downstream <= current)
      continue;
    moves.push_back({.group = name.group,
                     .source = {flow.target_alias + flow.topics.naming.separator + topic, partition},
                     .target = name.partition,
                     .from = checkpoint.upstream,
                     .wanted = checkpoint.downstream,
                     .current = current,
                     .exact = false,
                     .commits = true,
                     .metadata = checkpoint.metadata,
                     .checkpointed = checkpoint.written,
                     .is_from_copy = true});
  }
  return moves;
}

report::Table table_of(const std::vector<GroupMove>& moves) {
  report::Table table{"groups"};
  for (const GroupMove& move : moves) {
    const bool is_moved = move.blocker == GroupMove::Blocker::none;
    table.add({{"group", move.group},
               {"topic", move.source.topic},
               {"partition", move.source.partition},
               {"from", move.from},
               {"to", move.result()},
               {"moved", is_moved},
               {"exact", is_moved && move.exact && move.result() == move.wanted},
               {"checkpointed", move.checkpointed},
               {"note", note_on(move)}});
  }
  return table;
}

}  // namespace twinlog::mirror
