#pragma once

// A link's two logs in memory, compared as `verify` compares them.

#include <fmt/format.h>

#include "common/records/batch_builder.h"
#include "mirror/ops/verify/comparer.h"
#include "mirror/ops/verify/content_matcher.h"
#include "mirror/ops/verify/first_match_finder.h"

namespace twinlog::mirror {

using TestLog = std::vector<ReadBatch>;
using Found = std::vector<std::string>;

struct ComparedLink {
  explicit ComparedLink(const std::vector<std::array<std::int64_t, 3>>& runs = {}) {
    for (const auto& [from, to, count] : runs) progress.add({SourceOffset{from}, TargetOffset{to}, count});
  }

  // Something else has copied up to these offsets.
  void add_hole(std::int64_t source_end, std::int64_t target_end) {
    LinkPosition& position = progress.position;
    progress.map.append(
        {{std::max(position.source, SourceOffset{0}), std::max(position.target, TargetOffset{0}), 0}, true});
    progress.rewind(SourceOffset{source_end}, TargetOffset{target_end});
  }

  Found compare(const TestLog& source, const TestLog& target, HashSample sample = {}) {
    logs = {source, target};
    const LinkPosition& position = rules.position = progress.position;
    const BothSides<Offset> stored{on_wire(position.source), on_wire(position.target)};
    for (const LinkSide side : sides) {
      rules.from[side] = std::max(rules.from[side], rules.log_start[side]);
      rules.log_end[side] = std::max(
          stored[side], logs[side].empty() ? Offset{0} : logs[side].back().batch.header().end_offset());
    }
    rules.goal = goal.value_or(SourceOffset{rules.log_end.source.value});
    const std::vector<MapEntry> entries = progress.map.entries();
    std::vector<Stretch> stretches = stretches_of(entries, position, starts_at_latest);
    stretches.push_back(tail_after(stretches, position, rules.log_end));

    Suspects suspects{rules, sample};
    findings = {};
    is_full = false;
    for (const Stretch& stretch : stretches) {
      if (stretch.kind == Stretch::Kind::mapped) {
        compare_mapped(entries, stretch, suspects);
      } else {
        compare_contents(stretch, sample, suspects);
      }
    }
    is_full = is_full || suspects.is_full();
    explain(suspects);
    Found found;
    for (const Difference& each : findings.tally.ranges)
      found.push_back(fmt::format("{} {}-{}", name(each.kind), each.first.value, each.last.value));
    if (findings.dropped)
      found.push_back(
          fmt::format("dropped {}-{}", findings.dropped->first.value, findings.dropped->last.value));
    if (findings.first_uncopied.known())
      found.push_back(fmt::format("uncopied {}", findings.first_uncopied.value));
    return found;
  }

  // A batch at a time, so that the sides run dry at every point.
  void compare_mapped(const std::vector<MapEntry>& entries, const Stretch& stretch, Suspects& suspects) {
    Comparer comparer{rules, entries, stretch, suspects};
    BothSides<std::size_t> taken{0, 0};
    for (auto side = comparer.run(); side; side = comparer.run()) {
      TestLog next;
      while (next.empty() && taken[*side] < logs[*side].size()) {
        const ReadBatch& read = logs[*side][taken[*side]++];
        if (read.origin != ReadBatch::Origin::aborted) next.push_back(read);
      }
      comparer.add(*side, next, rules.log_start[*side], next.empty());
    }
    findings.add(comparer.findings());
  }

  void compare_contents(const Stretch& stretch, HashSample sample, Suspects& suspects) {
    ContentMatcher matcher{rules, stretch, sample, suspects};
    if (matcher.needs_first_match()) {
      FirstMatchFinder finder{rules, stretch};
      feed(finder);
      if (const auto first = finder.result()) matcher.start_at(*first);
    }
    feed(matcher);
    is_full = is_full || matcher.is_full();
    findings.add(matcher.finish());
  }

  void feed(auto& matcher) {
    BothSides<std::size_t> taken{0, 0};
    for (auto side = matcher.next_side(); side; side = matcher.next_side()) {
      if (taken[*side] == logs[*side].size()) {
        matcher.end(*side);
      } else {
        matcher.add(*side, logs[*side][taken[*side]++]);
      }
    }
  }

  void explain(Suspects& suspects) {
    for (const LinkSide side : sides) {
      for (const ReadBatch& read : logs[side]) suspects.see(side, read);
    }
    const bool is_any_left = suspects.size() > 0;
    for (const LinkSide side : sides) {
      if (!is_any_left) break;
      suspects.close(side);
      if (is_cleaned_meanwhile) continue;
      for (const ReadBatch& read : logs[side]) suspects.confirm(side, read);
    }
    findings.tally.add(suspects.tally());
  }

  static constexpr std::array<LinkSide, 2> sides{LinkSide::source, LinkSide::target};

  LinkProgress progress{.position = {.source = SourceOffset{0}, .target = TargetOffset{0}}};
  LinkRules rules{RecordEditor{{}, "t"}};
  std::optional<SourceOffset> goal;
  bool starts_at_latest = false;
  bool is_cleaned_meanwhile = false;
  BothSides<TestLog> logs;
  LinkFindings findings;
  bool is_full = false;
};

// One batch for each word, from offset `first` on. A word is a value, `key=value`, or `key=` for a tombstone.
// `-` is an offset with no record. A word may end in `!` for an aborted record, `?` for another writer's, or
// `+` for this link's.
inline TestLog log_of(std::string_view words, std::int64_t first = 0, bool is_stamped = false) {
  TestLog log;
  for (Offset offset{first}; !words.empty(); offset = offset + 1) {
    std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(words.size(), word.size() + 1));
    if (word == "-") continue;
    using Origin = ReadBatch::Origin;
    const std::map<char, Origin> marks{
        {'!', Origin::aborted}, {'?', Origin::elsewhere}, {'+', Origin::this_link}};
    const Origin origin = marks.contains(word.back()) ? marks.at(word.back()) : Origin::unknown;
    if (origin != Origin::unknown) word.remove_suffix(1);
    records::Record record{.timestamp = Timestamp{Duration{is_stamped ? 9000 : 1000}}, .value = word};
    if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
      record.key = word.substr(0, equals);
      record.value = equals + 1 < word.size() ? std::optional{word.substr(equals + 1)} : std::nullopt;
    }
    records::BatchBuilder builder{{.base_offset = offset, .log_append_time = is_stamped}};
    builder.add(record);
    log.push_back({builder.finish(), origin});
  }
  return log;
}

}  // namespace twinlog::mirror
