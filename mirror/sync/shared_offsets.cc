#include "mirror/sync/shared_offsets.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

struct Bound {
  TargetOffset offset;  // None of one writer's unread records lies before it.
  bool has_unread = false;
};

Bound bound_of_copies(const LinkProgress& link, SourceOffset committed, TargetOffset log_start) {
  const SourceOffset read_to = link.position.read_to(committed);
  const SourceOffset first_kept = link.map.to_source(log_start).value_or(link.position.source);
  if (const auto unread = link.map.to_target(std::max(read_to, first_kept))) return {unread->offset, true};
  return {std::max(link.position.target, link.position.checked), committed > link.position.source};
}

// The group has read the target's own records only as far as it has read their copies on the source.
Bound bound_of_originals(const std::optional<OtherLink>& opposite, SourceOffset read_to,
                         TargetOffset log_start) {
  if (!opposite) return {log_start, true};
  const std::optional<SourceOffset> unread = opposite->progress.map.to_source(TargetOffset{read_to.value});
  return {TargetOffset{unread.value_or(opposite->progress.position.source).value}, unread.has_value()};
}

}  // namespace

Translation translate_shared(const LinkProgress& own, SourceOffset offset, const SharedPartition& shared,
                             const SiblingOffset& offset_in, TargetOffset log_start) {
  std::vector<Bound> bounds{bound_of_copies(own, offset, log_start)};
  for (const OtherLink& sibling : shared.siblings) {
    Bound& bound = bounds.emplace_back(bound_of_copies(sibling.progress, offset_in(sibling), log_start));
    // This link has seen that nothing else was written since, which a stopped sibling cannot tell.
    if (!bound.has_unread && bound.offset >= own.position.others_end)
      bound.offset = std::max(bound.offset, own.position.checked);
  }
  if (shared.is_two_way || shared.opposite)
    bounds.push_back(bound_of_originals(shared.opposite, own.position.read_to(offset), log_start));
  const TargetOffset first = std::ranges::min(bounds, {}, &Bound::offset).offset;
  const TargetOffset last = std::ranges::max(bounds, {}, &Bound::offset).offset;
  return {std::max(first, log_start), first == last && std::ranges::none_of(bounds, &Bound::has_unread)};
}

}  // namespace twinlog::mirror
