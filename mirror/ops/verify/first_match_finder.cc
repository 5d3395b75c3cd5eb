#include "mirror/ops/verify/first_match_finder.h"

#include <algorithm>

namespace twinlog::mirror {

std::optional<LinkSide> FirstMatchFinder::next_side() const {
  const auto& [source, target] = sides_;
  if (match_ || (source.has_ended && target.has_ended)) return std::nullopt;
  return target.has_ended || (!source.has_ended && source.taken < target.taken) ? LinkSide::source
                                                                                : LinkSide::target;
}

void FirstMatchFinder::add(LinkSide side, const ReadBatch& read) {
  const bool is_source = side == LinkSide::source;
  if (is_source && read.origin == ReadBatch::Origin::elsewhere) return;
  const Offset first = std::max(stretch_.begin[side], rules_->from[side]);
  Side& own = sides_[side];
  auto& candidates = sides_[opposite_of(side)].first_records;
  visit_undamaged(read.batch, [&](records::Record& record) {
    if (match_ || record.offset < first || record.offset >= stretch_.end[side]) return;
    if (is_source && !rules_->editor.apply(record)) return;
    const Fingerprint print{record, !is_source && read.batch.header().log_append_time};
    if (const auto found = find_counterpart(candidates, print.contents); found != candidates.end()) {
      match_ = is_source ? BothSides<Offset>{record.offset, found->second}
                         : BothSides<Offset>{found->second, record.offset};
    }
    if (own.taken++ < rules_->most_in_memory / 2) own.first_records.emplace(print.contents, record.offset);
  });
}

std::optional<BothSides<Offset>> FirstMatchFinder::result() const {
  const auto is_whole = [](const Side& side) { return side.taken == side.first_records.size(); };
  if (!match_ && (is_whole(sides_.source) || is_whole(sides_.target))) return stretch_.end;
  return match_;
}

}  // namespace twinlog::mirror
