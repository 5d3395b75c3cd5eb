#include "mirror/ops/verify/link_comparison.h"

#include <algorithm>
#include <deque>

#include "common/client/offsets.h"
#include "mirror/ops/verify/comparer.h"
#include "mirror/ops/verify/content_matcher.h"
#include "mirror/ops/verify/first_match_finder.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {
namespace {

class LinkComparison {
 public:
  LinkComparison(FlowContext& flow, const ComparisonPlan& plan, ReadPace& pace, LinkFindings& findings)
      : flow_(&flow), plan_(&plan), rules_(&plan.rules), pace_(&pace), findings_(&findings) {}

  Task<> run() {
    constexpr std::size_t parts = 4;
    constexpr std::size_t most_samples = 4096;
    std::deque<HashSample> samples(1);
    while (!samples.empty()) {
      const HashSample sample = samples.front();
      samples.pop_front();
      const bool fits = co_await compare_sample(sample);
      if (fits) continue;
      if (sample.count >= most_samples) throw Error("too many of its records are on one site alone");
      for (std::size_t part = parts; part-- > 0;)
        samples.push_front({sample.count * parts, sample.index + part * sample.count});
    }
    co_await judge_dropped();
    for (Difference& range : findings_->tally.ranges) {
      if (range.kind == Difference::Kind::extra && range.note.empty()) co_await tell_if_repeated(range);
    }
  }

 private:
  client::Cluster& site(LinkSide side) {
    return side == LinkSide::source ? flow_->source : flow_->target_admin;
  }
  [[nodiscard]] const TopicPartition& partition(LinkSide side) const {
    return side == LinkSide::source ? plan_->ends.source : plan_->ends.target;
  }

  LogReader reader_of(LinkSide side, Offset from, Offset end, LogReader::Options options) {
    if (side == LinkSide::source) options.isolation = isolation_of(flow_->settings);
    options.with_aborted = options.with_aborted && side == LinkSide::source;
    return {site(side), partition(side), from, end, options, *pace_};
  }

  BothSides<LogReader> readers_of(const Stretch& stretch) {
    const LogReader::Options options{.with_aborted = stretch.may_hold_repeats(),
                                     .may_end_early = stretch.kind == Stretch::Kind::tail};
    const auto reader = [&](LinkSide side) {
      return reader_of(side, std::max(stretch.begin[side], rules_->from[side]),
                       std::min(stretch.end[side], rules_->log_end[side]), options);
    };
    return {reader(LinkSide::source), reader(LinkSide::target)};
  }

  [[nodiscard]] ReadBatch::Origin origin_of(LinkSide side, const records::BatchHeader& header) const {
    using Origin = ReadBatch::Origin;
    if (side == LinkSide::source)
      return plan_->shared.leaves_out(header) ? Origin::elsewhere : Origin::unknown;
    if (plan_->shared.is_anothers(header, plan_->progress)) return Origin::elsewhere;
    return plan_->progress.wrote(header) == Authorship::no ? Origin::unknown : Origin::this_link;
  }

  Task<std::vector<ReadBatch>> read(LinkSide side, LogReader& reader) {
    std::vector<ReadBatch> batches;
    try {
      batches = co_await reader.read();
    } catch (const Error& damage) {
      if (!damage.is(ErrorKind::malformed)) throw;
      findings_->tally.report(
          {Difference::Kind::damaged, side, reader.position(), reader.position(), 1, damage.what()});
      throw;
    }
    for (ReadBatch& each : batches) {
      if (each.origin == ReadBatch::Origin::unknown) each.origin = origin_of(side, each.batch.header());
    }
    co_return batches;
  }

  // Returns false, and finds nothing, if the sample is too large for the memory.
  Task<bool> compare_sample(HashSample sample) {
    Suspects suspects{*rules_, sample};
    LinkFindings found;
    try {
      for (const Stretch& stretch : plan_->stretches) {
        bool fits = true;
        if (stretch.kind == Stretch::Kind::mapped) {
          co_await compare_mapped(stretch, sample, suspects, found);
        } else {
          fits = co_await compare_contents(stretch, sample, suspects, found);
        }
        if (!fits || suspects.is_full()) co_return false;
      }
      co_await explain(suspects);
    } catch (const Error&) {
      findings_->add(found);
      throw;
    }
    found.tally.add(suspects.tally());
    findings_->add(found);
    co_return true;
  }

  Task<> compare_mapped(const Stretch& stretch, HashSample sample, Suspects& suspects, LinkFindings& found) {
    BothSides<LogReader> readers = readers_of(stretch);
    Comparer comparer{*rules_, plan_->entries, stretch, suspects};
    std::optional<Error> failure;
    try {
      for (auto side = comparer.run(); side; side = comparer.run()) {
        LogReader& reader = readers[*side];
        std::vector<ReadBatch> batches = co_await read(*side, reader);
        comparer.add(*side, std::move(batches), reader.log_start(), reader.is_done());
      }
    } catch (const Error& error) {
      failure = error;
    }
    // Only its suspects are sampled.
    if (sample.index == 0) found.add(comparer.findings());
    throw_if_failed(failure);
  }

  Task<bool> compare_contents(const Stretch& stretch, HashSample sample, Suspects& suspects,
                              LinkFindings& found) {
    ContentMatcher matcher{*rules_, stretch, sample, suspects};
    if (matcher.needs_first_match()) {
      FirstMatchFinder finder{*rules_, stretch};
      co_await feed(finder, stretch);
      if (const auto first = finder.result()) matcher.start_at(*first);
    }
    co_await feed(matcher, stretch);
    if (matcher.is_full()) co_return false;
    found.add(matcher.finish());
    co_return true;
  }

  // A batch at a time, so that neither side gets a whole fetch ahead.
  template <class Matcher>
  Task<> feed(Matcher& matcher, const Stretch& stretch) {
    BothSides<LogReader> readers = readers_of(stretch);
    BothSides<std::vector<ReadBatch>> unread;  // The next is last.
    for (auto side = matcher.next_side(); side; side = matcher.next_side()) {
      std::vector<ReadBatch>& batches = unread[*side];
      if (!batches.empty()) {
        matcher.add(*side, batches.back());
        batches.pop_back();
      } else if (readers[*side].is_done()) {
        matcher.end(*side);
      } else {
        batches = co_await read(*side, readers[*side]);
        std::ranges::reverse(batches);
        matcher.note_log_start(*side, readers[*side].log_start());
      }
    }
  }

  // The cleaner may remove a record for one that was written after the logs' ends were listed, so each round
  // reads what the last one has left. What is still unexplained counts only if it is still there.
  Task<> explain(Suspects& suspects) {
    constexpr int rounds = 3;
    constexpr std::array<LinkSide, 2> sides{LinkSide::source, LinkSide::target};
    if (suspects.size() == 0) co_return;
    const LogReader::Options options{.with_aborted = true, .may_end_early = true};
    BothSides<Offset> next{suspects.search_from(LinkSide::source), suspects.search_from(LinkSide::target)};
    for (int round = 0; round < rounds; ++round) {
      for (const LinkSide side : sides) {
        if (suspects.size() == 0) co_return;
        const Offset end =
            co_await client::list_offset(site(side), partition(side), protocol::latest_timestamp);
        LogReader reader = reader_of(side, next[side], end, options);
        while (!reader.is_done() && suspects.size() > 0) {
          const std::vector<ReadBatch> batches = co_await read(side, reader);
          for (const ReadBatch& batch : batches) suspects.see(side, batch);
        }
        next[side] = reader.position();
      }
    }
    for (const LinkSide side : sides) {
      const std::pair<Offset, Offset> range = suspects.close(side);
      LogReader reader = reader_of(side, range.first, range.second, {});
      while (!reader.is_done()) {
        const std::vector<ReadBatch> batches = co_await read(side, reader);
        for (const ReadBatch& batch : batches) suspects.confirm(side, batch);
      }
    }
  }

  // Whether the source holds its retention.bytes after this offset.
  Task<bool> has_expired_by_size(Offset offset) {
    if (!plan_->source_retention_bytes) co_return false;
    const Offset end =
        co_await client::list_offset(flow_->source, plan_->ends.source, protocol::latest_timestamp);
    const LogReader::Options all{.isolation = protocol::IsolationLevel::read_uncommitted,
                                 .may_end_early = true};
    LogReader reader{flow_->source, plan_->ends.source, offset + 1, end, all, *pace_};
    std::int64_t left = *plan_->source_retention_bytes;
    while (left > 0 && !reader.is_done()) {
      const std::vector<ReadBatch> batches = co_await read(LinkSide::source, reader);
      for (const ReadBatch& each : batches) left -= static_cast<std::int64_t>(each.batch.header().size);
    }
    co_return left <= 0;
  }

  Task<> judge_dropped() {
    if (!findings_->dropped) co_return;
    Difference range = *findings_->dropped;
    const bool has_expired = co_await has_expired_by_size(range.last);
    const Offset start =
        co_await client::list_offset(flow_->source, plan_->ends.source, protocol::earliest_timestamp);
    range.first = std::max(range.first, start);
    const std::int64_t held =
        has_expired ? 0 : std::clamp<std::int64_t>(range.last - range.first + 1, 0, range.records);
    findings_->tally.accounted += std::exchange(range.records, held) - held;
    range.note = "the target has deleted it";
    if (held > 0) findings_->tally.report(std::move(range));
  }

  // By the range's first record.
  Task<> tell_if_repeated(Difference& range) {
    LogReader target = reader_of(LinkSide::target, range.first, range.first + 1, {.may_end_early = true});
    const std::vector<ReadBatch> batches = co_await read(LinkSide::target, target);
    for (const ReadBatch& each : batches) {
      records::RecordReader reader{each.batch, records::Unpacking::in_pieces};
      const records::Record* record = reader.next();
      while (record != nullptr && record->offset < range.first) record = reader.next();
      if (record == nullptr) continue;
      const bool is_repeat = co_await is_in_source(*flow_, plan_->ends, plan_->offsets, *record,
                                                   each.batch.header().log_append_time);
      if (is_repeat) range.kind = Difference::Kind::repeated;
    }
  }

  FlowContext* flow_;
  const ComparisonPlan* plan_;
  const LinkRules* rules_;
  ReadPace* pace_;
  LinkFindings* findings_;
};

}  // namespace

Task<> compare_link(FlowContext& flow, const ComparisonPlan& plan, ReadPace& pace, LinkFindings& findings) {
  LinkComparison comparison{flow, plan, pace, findings};
  co_await comparison.run();
}

}  // namespace twinlog::mirror
