#include "mirror/state/link_progress.h"

#include <algorithm>
#include <utility>

namespace twinlog::mirror {

void LinkPosition::note_stale_commits(StaleCommits stale) {
  if (stale_commits.size() >= stale_commits_kept) {
    for (const auto& [first, end, lost_from] : std::exchange(stale_commits, {}))
      stale = {std::min(stale.first, first), std::max(stale.end, end), std::min(stale.lost_from, lost_from)};
  }
  stale_commits.push_back(stale);
}

SourceOffset LinkPosition::validate(SourceOffset committed, LeaderEpoch epoch) const {
  const auto later = std::ranges::upper_bound(source_epochs, epoch, {}, &EpochStart::epoch);
  if (!epoch.known() || later == source_epochs.end()) return committed;
  // The first epoch that the link has read may have begun long before.
  const bool is_its_start = later != source_epochs.begin() || later->first == SourceOffset{0};
  return is_its_start ? std::min(committed, later->first) : committed;
}

SourceOffset LinkPosition::read_to(SourceOffset committed) const {
  SourceOffset read = committed;
  for (const auto& [first, end, lost_from] : stale_commits) {
    if (first <= committed && committed < end) read = std::min(read, lost_from);
  }
  return read;
}

// An id that is used again moves to the end, with its first offset.
TargetOffset LinkPosition::first_written() const {
  if (producers.empty()) return {};
  return producers.size() >= producers_kept ? producers.front().first
                                            : std::ranges::min(producers, {}, &LinkProducer::first).first;
}

void LinkProgress::add(Run run) {
  map.append({run});
  if (position.checked == run.target) position.checked = run.target_end();
  position.source = run.source_end();
  position.target = run.target_end();
  if (position.producer.id.known())
    position.producer.sequence = advance(position.producer.sequence, run.count);
}

void LinkProgress::rewind(SourceOffset offset, TargetOffset target) {
  if (offset > position.source) position.read = {};
  if (offset > position.source || offset < position.copied_from) position.copied_from = offset;
  map.truncate(offset);
  position.source = offset;
  position.source_epochs.clear();
  position.target = target;
  position.checked = std::min(position.checked, target);
  if (position.aborted_copy >= target) position.aborted_copy = {};
  for (LinkProducer& used : position.producers) used.first = std::min(used.first, target);
  // An open hole would swallow the records to come.
  if (const auto last = map.last(); last && last->hole_after) map.append({{offset, target, 0}});
}

void LinkProgress::note_lost(LostRange range) {
  if (position.lost.size() >= LinkPosition::lost_ranges_kept) position.lost.erase(position.lost.begin());
  position.lost.push_back(range);
  position.lost_count += range.end - range.first;
  position.source = range.end;
  position.source_epochs.clear();
}

void LinkProgress::skip(SourceOffset offset) {
  if (position.skipped.size() >= LinkPosition::lost_ranges_kept)
    position.skipped.erase(position.skipped.begin());
  position.skipped.push_back(offset);
  ++position.skipped_count;
  position.read = {};
  position.source = std::max(position.source, offset + 1);
}

void LinkProgress::note_epoch(EpochStart start) {
  std::vector<EpochStart>& epochs = position.source_epochs;
  if (!start.epoch.known() || (!epochs.empty() && start.epoch <= epochs.back().epoch)) return;
  if (epochs.size() >= LinkPosition::epochs_kept) epochs.erase(epochs.begin());
  epochs.push_back(start);
}

void LinkProgress::note_read(ReadRange range) {
  ReadRange& read = position.read;
  read = {read.first.known() ? std::min(read.first, range.first) : range.first,
          std::max(read.max_timestamp, range.max_timestamp)};
}

bool LinkProgress::note_producer(ProducerId id) {
  std::vector<LinkProducer>& producers = position.producers;
  if (!producers.empty() && producers.back().id == id) return false;
  LinkProducer used{id, position.target};
  const auto earlier = std::ranges::find(producers, id, &LinkProducer::id);
  if (earlier != producers.end()) {
    used.first = std::min(used.first, earlier->first);
    producers.erase(earlier);
  }
  while (producers.size() >= LinkPosition::producers_kept) producers.erase(producers.begin());
  producers.push_back(used);
  return true;
}

Authorship LinkProgress::wrote(const records::BatchHeader& header) const {
  const TargetOffset offset{header.base_offset.value};
  const ProducerId id = header.producer.id;
  const auto is_used = [&](const LinkProducer& used) { return used.id == id && used.first <= offset; };
  const bool has_its_id = id == position.producer.id || std::ranges::any_of(position.producers, is_used);
  if (id.known() && has_its_id) return Authorship::yes;
  if (offset >= position.target) {
    const bool writes_without_id = !position.producers.empty() && !position.producers.back().id.known();
    return writes_without_id && !id.known() && !position.resolved && offset >= position.checked
               ? Authorship::not_known_yet
               : Authorship::no;
  }
  // Before a failback's end, the map also pairs records that went the other way.
  if (!position.failover_ranges.empty() && offset < position.failover_ranges.back().target_end)
    return Authorship::no;
  // A target that has lost records may have given the map's offsets to others.
  const auto is_unknown = [&](const LinkProducer& used) { return !used.id.known() && used.first <= offset; };
  if (!position.producers.empty() && offset >= position.first_written() && !position.adopted_entry.known() &&
      std::ranges::none_of(position.producers, is_unknown))
    return Authorship::no;
  const std::optional<MapEntry> entry = map.entry_at(offset);
  if (entry && offset < entry->run.target_end()) return Authorship::yes;
  return entry && entry->hole_after && position.adopted_entry.known() ? Authorship::mirror_maker
                                                                      : Authorship::no;
}

bool LinkProgress::has_copies_from(SourceOffset offset) const {
  std::optional<MapEntry> last = map.last();
  // A hole that the link has jumped over holds copies only if MirrorMaker 2 made them.
  if (last && last->run.count == 0 && last->run.source == position.copied_from &&
      !position.adopted_entry.known())
    last = map.entry_at(last->run.source - 1);
  return last && last->run.source_end() > offset;
}

LeaderEpoch LinkProgress::last_epoch() const {
  LeaderEpoch last = position.started_under;
  for (const EpochStart& start : position.source_epochs) {
    if (start.first < position.source) last = start.epoch;
  }
  return last;
}

SourceOffset LinkProgress::divergence(LeaderEpoch epoch, SourceOffset end) const {
  const std::vector<EpochStart>& epochs = position.source_epochs;
  auto doubted = std::ranges::upper_bound(epochs, epoch, {}, &EpochStart::epoch);
  // An epoch that was never read here began at an unknown place, somewhere in the one before it.
  if (doubted != epochs.begin() && std::prev(doubted)->epoch != epoch) --doubted;
  return std::min({end, position.source, doubted == epochs.end() ? end : doubted->first});
}

Translation LinkProgress::translate(SourceOffset offset) const {
  return map.to_target(offset).value_or(Translation{position.target, offset <= position.source});
}

Translation LinkProgress::translate_committed(SourceOffset committed) const {
  const SourceOffset read = position.read_to(committed);
  const Translation translation = translate(read);
  return {translation.offset, translation.exact && read == committed};
}

BackTranslation LinkProgress::translate_back(TargetOffset offset) const {
  const SourceOffset back = map.to_source(offset).value_or(position.source);
  const Translation again = translate(back);
  return {back, again.exact && again.offset >= offset && offset >= translate(SourceOffset{0}).offset};
}

}  // namespace twinlog::mirror
