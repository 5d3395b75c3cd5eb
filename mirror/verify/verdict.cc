#include <algorithm>
#include <array>

#include "mirror/verify/verify.h"

namespace twinlog::mirror {

Verdict verdict_on(const std::vector<VerifiedLink>& links) {
  if (std::ranges::any_of(links, [](const VerifiedLink& link) { return link.tally.different > 0; }))
    return Verdict::different;
  const bool is_unfinished = links.empty() || std::ranges::any_of(links, [](const VerifiedLink& link) {
                               return !link.failure.empty();
                             });
  return is_unfinished ? Verdict::unfinished : Verdict::identical;
}

report::Sheet sheet_of(const std::vector<VerifiedLink>& links) {
  using report::count_of;
  report::Table counts{"links",
                       {"source", "target", "topic", "partition", "identical", "unopened", "different",
                        "accounted_for", "unchecked", "lag", "failure"}};
  report::Table ranges{
      "differences",
      {"source", "target", "topic", "partition", "kind", "site", "first", "last", "records", "note"}};
  Tally sum;
  std::int64_t lag = 0;
  for (const auto& [source, target, name, tally, link_lag, failure] : links) {
    counts.rows.push_back({source, target, name.topic, name.partition, tally.identical, tally.unopened,
                           tally.different, tally.accounted, tally.unchecked, link_lag, failure});
    for (const Difference& range : tally.ranges) {
      ranges.rows.push_back({source, target, name.topic, name.partition, mirror::name(range.kind),
                             range.on_target ? target : source, range.first, range.last, range.records,
                             range.note});
    }
    sum.identical += tally.identical;
    sum.different += tally.different;
    sum.unchecked += tally.unchecked;
    lag += link_lag;
  }

  const Verdict verdict = verdict_on(links);
  constexpr std::array<std::string_view, 3> words{"identical", "different", "unfinished"};
  const std::string_view word = words.at(static_cast<std::size_t>(verdict));
  report::Sheet sheet{.facts = {{"result", word}}, .tables = {std::move(counts), std::move(ranges)}};
  if (links.empty())
    sheet.warnings.emplace_back("no topic was compared; check --topics, and the file's `topics`");
  if (sum.unchecked > 0)
    sheet.warnings.push_back("did not compare " + count_of(sum.unchecked, "record") +
                             " from before Twinlog took over their links, or "
                             "past a stored progress that the source has deleted");
  sheet.summary =
      fmt::format("Result: {}. Records that match: {}; that differ: {}. Offsets not copied yet: {}.", word,
                  sum.identical, sum.different, lag);
  return sheet;
}

}  // namespace twinlog::mirror
