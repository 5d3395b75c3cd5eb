#include <algorithm>
#include <array>

#include "mirror/ops/verify/verify.h"

namespace twinlog::mirror {

Verdict verdict_on(const VerifyReport& verified) {
  const std::vector<VerifiedLink>& links = verified.links;
  if (std::ranges::any_of(links, [](const VerifiedLink& link) { return link.tally.different > 0; }))
    return Verdict::different;
  const bool is_unfinished = links.empty() || !verified.unmatched.empty() ||
                             std::ranges::any_of(links, [](const VerifiedLink& link) {
                               return !link.failure.empty() || link.tally.unchecked > 0;
                             });
  return is_unfinished ? Verdict::unfinished : Verdict::identical;
}

report::Report report_of(const VerifyReport& verified) {
  using report::count_of;
  report::Table counts{"links"};
  report::Table ranges{"differences"};
  report::Table keys{"undeleted_keys"};
  Tally sum;
  std::int64_t lag = 0;
  for (const auto& [source, target, name, tally, link_lag, failure] : verified.links) {
    counts.add({{"source", source},
                {"target", target},
                {"topic", name.topic},
                {"partition", name.partition},
                {"identical", tally.identical},
                {"unopened", tally.unopened},
                {"different", tally.different},
                {"accounted_for", tally.accounted},
                {"unchecked", tally.unchecked},
                {"lag", link_lag},
                {"failure", failure}});
    for (const Difference& range : tally.ranges) {
      ranges.add({{"source", source},
                  {"target", target},
                  {"topic", name.topic},
                  {"partition", name.partition},
                  {"kind", mirror::name(range.kind)},
                  {"site", range.side == LinkSide::target ? target : source},
                  {"first", range.first},
                  {"last", range.last},
                  {"records", range.records},
                  {"note", range.note}});
    }
    for (const auto& [offset, text] : tally.keys)
      keys.add({{"source", source},
                {"target", target},
                {"topic", name.topic},
                {"partition", name.partition},
                {"offset", offset},
                {"key", text}});
    sum.identical += tally.identical;
    sum.different += tally.different;
    sum.unchecked += tally.unchecked;
    lag += link_lag;
  }

  std::vector<std::string> warnings = verified.warnings;
  if (verified.links.empty())
    warnings.emplace_back("no topic was compared; check --topics, and the file's `topics`");
  for (const std::string& pattern : verified.unmatched)
    warnings.push_back(fmt::format("no topic that a flow copies matches {}; check --topics", pattern));
  if (sum.unchecked > 0) {
    warnings.push_back(fmt::format(
        "cannot tell who wrote {} past the stored progress, since the source has deleted the records there",
        count_of(sum.unchecked, "record")));
  }
  if (!keys.rows.empty()) {
    warnings.emplace_back(
        "the source cleaned tombstones away before they were copied; write a tombstone for each of the "
        "undeleted keys to the source's partition again, or delete the copy to have it made afresh");
  }
  constexpr std::array<std::string_view, 3> words{"identical", "different", "unfinished"};
  const std::string_view word = words.at(static_cast<std::size_t>(verdict_on(verified)));
  return {.facts = {{"result", word}},
          .tables = {std::move(counts), std::move(ranges), std::move(keys)},
          .warnings = std::move(warnings),
          .summary =
              fmt::format("Result: {}. Records that match: {}; that differ: {}. Offsets not copied yet: {}.",
                          word, sum.identical, sum.different, lag)};
}

}  // namespace twinlog::mirror
