#include "mirror/state/ledger.h"

namespace twinlog::mirror {

void Ledger::add(Run run) {
  map.append({run});
  progress.source = run.source_end();
  progress.target = run.target_end();
  if (progress.producer.id.known())
    progress.producer.sequence = advance(progress.producer.sequence, run.count);
}

void Ledger::rewind(SourceOffset offset, TargetOffset target) {
  map.cut(offset);
  progress.source = offset;
  progress.target = target;
  // An open hole would swallow the records to come.
  if (const auto last = map.last(); last && last->hole_after) map.append({{offset, target, 0}});
}

void Ledger::note_lost(LostRange range) {
  if (progress.lost.size() >= Progress::lost_ranges_kept) progress.lost.erase(progress.lost.begin());
  progress.lost.push_back(range);
  progress.source = range.end;
}

Translation Ledger::translate(SourceOffset offset) const {
  return map.to_target(offset).value_or(Translation{progress.target, offset <= progress.source});
}

}  // namespace twinlog::mirror
