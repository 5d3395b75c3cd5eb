#include "mirror/ops/failover/turning.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

SourceOffset flip(TargetOffset offset) { return SourceOffset{offset.value}; }
TargetOffset flip(SourceOffset offset) { return TargetOffset{offset.value}; }

LinkProgress flip(const LinkProgress& progress, const std::string& source_cluster,
                  const std::string& target_topic) {
  const LinkPosition& position = progress.position;
  LinkProgress flipped{{.source_cluster = source_cluster,
                        .source_topic_id = position.target_topic_id,
                        .target_topic = target_topic,
                        .target_topic_id = position.source_topic_id,
                        .source = flip(position.target),
                        .target = flip(position.source)}};
  for (const auto& [run, hole_after] : progress.map.entries())
    flipped.map.append({{flip(run.target), flip(run.source), run.count}, hole_after});
  for (const Turn& turn : position.turns) {
    flipped.position.turns.push_back(
        {flip(turn.target), flip(turn.target_end), flip(turn.source), flip(turn.source_end)});
  }
  return flipped;
}

}  // namespace

void forget_lost_tail(LinkProgress& out, const PartitionOffsets& offsets) {
  const SourceOffset parting = std::min(parting_of(out, offsets), offsets.source_end);
  if (parting < out.position.source) out.rewind(parting, out.translate(parting).offset);
}

LinkProgress turn_home(const LinkProgress& out, SourceOffset source_end, const std::string& home_source,
                       const std::string& home_topic) {
  LinkProgress home = flip(out, home_source, home_topic);
  LinkPosition& position = home.position;
  if (position.turns.size() >= LinkPosition::turns_kept) position.turns.erase(position.turns.begin());
  position.turns.push_back({position.source, position.source, position.target, flip(source_end)});
  position.target = flip(source_end);
  return home;
}

std::vector<SourceRange> stayed_behind(const LinkProgress& home) {
  std::vector<SourceRange> gaps;
  TargetOffset next = home.position.turns.empty() ? TargetOffset{0} : home.position.turns.back().target;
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
  gap_until(home.position.target);
  return gaps;
}

LinkProgress turn_out(const LinkProgress& home, TargetOffset target_end, const std::string& out_source,
                      const std::string& out_topic) {
  LinkProgress out = flip(home, out_source, out_topic);
  LinkPosition& position = out.position;
  if (position.turns.empty()) position.turns.push_back({SourceOffset{0}, {}, TargetOffset{0}, {}});
  position.turns.back().source_end = position.source;
  position.turns.back().target_end = position.target = target_end;
  return out;
}

}  // namespace twinlog::mirror
