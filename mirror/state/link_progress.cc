#include "mirror/state/link_progress.h"

#include <algorithm>

namespace twinlog::mirror {

void Ledger::add(Run run) {
  map.append({run});
  if (progress.checked == run.target) progress.checked = run.target_end();
  progress.source = run.source_end();
  progress.target = run.target_end();
  if (progress.producer.id.known())
    progress.producer.sequence = advance(progress.producer.sequence, run.count);
}

void Ledger::rewind(SourceOffset offset, TargetOffset target) {
  map.cut(offset);
  progress.source = offset;
  progress.source_epochs.clear();
  progress.target = target;
  progress.checked = std::min(progress.checked, target);
  // An open hole would swallow the records to come.
  if (const auto last = map.last(); last && last->hole_after) map.append({{offset, target, 0}});
}

void Ledger::note_lost(LostRange range) {
  if (progress.lost.size() >= Progress::lost_ranges_kept) progress.lost.erase(progress.lost.begin());
  progress.lost.push_back(range);
  progress.lost_count += range.end - range.first;
  progress.source = range.end;
  progress.source_epochs.clear();
}

void Ledger::skip(SourceOffset offset) {
  if (progress.skipped.size() >= Progress::lost_ranges_kept) progress.skipped.erase(progress.skipped.begin());
  progress.skipped.push_back(offset);
  ++progress.skipped_count;
  progress.source = std::max(progress.source, offset + 1);
}

void Ledger::note_epoch(EpochStart start) {
  std::vector<EpochStart>& epochs = progress.source_epochs;
  if (!start.epoch.known() || (!epochs.empty() && start.epoch <= epochs.back().epoch)) return;
  if (epochs.size() >= Progress::epochs_kept) epochs.erase(epochs.begin());
  epochs.push_back(start);
}

bool Ledger::note_producer(ProducerId id) {
  std::vector<LinkProducer>& producers = progress.producers;
  if (!producers.empty() && producers.back().id == id) return false;
  LinkProducer used{id, progress.target};
  const auto earlier = std::ranges::find(producers, id, &LinkProducer::id);
  if (earlier != producers.end()) {
    used.first = std::min(used.first, earlier->first);
    producers.erase(earlier);
  }
  if (producers.size() >= Progress::producers_kept) producers.erase(producers.begin());
  producers.push_back(used);
  return true;
}

Authorship Ledger::wrote(const records::BatchHeader& header) const {
  const TargetOffset offset{header.base_offset.value};
  const ProducerId id = header.producer.id;
  const auto is_used = [&](const LinkProducer& used) { return used.id == id && used.first <= offset; };
  const bool has_its_id = id == progress.producer.id || std::ranges::any_of(progress.producers, is_used);
  if (id.known() && has_its_id) return Authorship::yes;
  if (offset >= progress.target) {
    const bool writes_without_id = !progress.producers.empty() && !progress.producers.back().id.known();
    return writes_without_id && !id.known() && !progress.settled && offset >= progress.checked
               ? Authorship::not_known_yet
               : Authorship::no;
  }
  // Before a failback's end, the map also pairs records that went the other way.
  if (!progress.turns.empty() && offset < progress.turns.back().target_end) return Authorship::no;
  const std::optional<MapEntry> entry = map.entry_at(offset);
  if (entry && offset < entry->run.target_end()) return Authorship::yes;
  return entry && entry->hole_after && progress.adopted_entry.known() ? Authorship::mirror_maker
                                                                      : Authorship::no;
}

LeaderEpoch Ledger::last_epoch() const {
  LeaderEpoch last = progress.started_under;
  for (const EpochStart& start : progress.source_epochs) {
    if (start.first < progress.source) last = start.epoch;
  }
  return last;
}

SourceOffset Ledger::parting(LeaderEpoch epoch, SourceOffset end) const {
  const std::vector<EpochStart>& epochs = progress.source_epochs;
  auto doubted = std::ranges::upper_bound(epochs, epoch, {}, &EpochStart::epoch);
  // An epoch that was never read here began at an unknown place, somewhere in the one before it.
  if (doubted != epochs.begin() && std::prev(doubted)->epoch != epoch) --doubted;
  return std::min({end, progress.source, doubted == epochs.end() ? end : doubted->first});
}

Translation Ledger::translate(SourceOffset offset) const {
  return map.to_target(offset).value_or(Translation{progress.target, offset <= progress.source});
}

BackTranslation Ledger::translate_back(TargetOffset offset) const {
  const SourceOffset back = map.to_source(offset).value_or(progress.source);
  const Translation again = translate(back);
  return {back, again.exact && again.offset >= offset && offset >= translate(SourceOffset{0}).offset};
}

}  // namespace twinlog::mirror
