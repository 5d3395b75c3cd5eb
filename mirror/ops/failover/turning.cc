#include "mirror/ops/failover/turning.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

SourceOffset flip(TargetOffset offset) { return SourceOffset{offset.value}; }
TargetOffset flip(SourceOffset offset) { return TargetOffset{offset.value}; }

Ledger flip(const Ledger& ledger, const std::string& source_cluster, const std::string& target_topic) {
  const Progress& progress = ledger.progress;
  Ledger flipped{{.source_cluster = source_cluster,
                  .source_topic_id = progress.target_topic_id,
                  .target_topic = target_topic,
                  .target_topic_id = progress.source_topic_id,
                  .source = flip(progress.target),
                  .target = flip(progress.source)}};
  for (const auto& [run, hole_after] : ledger.map.entries())
    flipped.map.append({{flip(run.target), flip(run.source), run.count}, hole_after});
  for (const Turn& turn : progress.turns) {
    flipped.progress.turns.push_back(
        {flip(turn.target), flip(turn.target_end), flip(turn.source), flip(turn.source_end)});
  }
  return flipped;
}

}  // namespace

void forget_lost_tail(Ledger& out, const Survey& survey) {
  const SourceOffset parting = std::min(parting_of(out, survey), survey.source_end);
  if (parting < out.progress.source) out.rewind(parting, out.translate(parting).offset);
}

Ledger turn_home(const Ledger& out, SourceOffset source_end, const std::string& home_source,
                 const std::string& home_topic) {
  Ledger home = flip(out, home_source, home_topic);
  Progress& progress = home.progress;
  if (progress.turns.size() >= Progress::turns_kept) progress.turns.erase(progress.turns.begin());
  progress.turns.push_back({progress.source, progress.source, progress.target, flip(source_end)});
  progress.target = flip(source_end);
  return home;
}

std::vector<SourceRange> stayed_behind(const Ledger& home) {
  std::vector<SourceRange> gaps;
  TargetOffset next = home.progress.turns.empty() ? TargetOffset{0} : home.progress.turns.back().target;
  const auto gap_until = [&](TargetOffset end) {
    if (next < end) gaps.push_back({flip(next), flip(end)});
  };
  const std::vector<MapEntry> entries = home.map.entries();
  // The site has deleted the records of the chunks that are gone.
  if (home.map.first_chunk() > 0) next = std::max(next, entries.front().run.target);
  for (const MapEntry& entry : entries) {
    gap_until(entry.run.target);
    next = std::max(next, entry.run.target_end());
  }
  gap_until(home.progress.target);
  return gaps;
}

Ledger turn_out(const Ledger& home, TargetOffset target_end, const std::string& out_source,
                const std::string& out_topic) {
  Ledger out = flip(home, out_source, out_topic);
  Progress& progress = out.progress;
  if (progress.turns.empty()) progress.turns.push_back({SourceOffset{0}, {}, TargetOffset{0}, {}});
  progress.turns.back().source_end = progress.source;
  progress.turns.back().target_end = progress.target = target_end;
  return out;
}

}  // namespace twinlog::mirror
