#include "mirror/ops/verify/verify.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/link/echo_filter.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/status/copy_risks.h"
#include "mirror/ops/status/unrescued.h"
#include "mirror/ops/verify/catch_up.h"
#include "mirror/ops/verify/link_comparison.h"

namespace twinlog::mirror {
namespace {

using Configs = std::map<std::string, client::DescribedConfigs>;

constexpr std::size_t links_at_once = 4;
constexpr std::size_t fetch_bytes = std::size_t{4} << 20;
constexpr Duration report_interval{5000};

const client::TopicConfigs& configs_of(const Configs& configs, const std::string& topic) {
  const client::DescribedConfigs& described = configs.at(topic);
  if (!described.outcome.ok())
    throw Error("cannot read the settings of {}: {}; grant DESCRIBE_CONFIGS on it", topic,
                described.outcome.text());
  return described.configs;
}

class FlowVerifier {
 public:
  FlowVerifier(FlowContext& flow, VerifyRequest request) : flow_(&flow), request_(request) {
    pace_.throttle.set_rate(request.max_rate, steady_now());
    pace_.fetch_bytes = static_cast<std::int32_t>(
        std::clamp<std::size_t>(pace_.throttle.portion() / links_at_once, 1, fetch_bytes));
    pace_.wait = request.wait;
    pace_.on_read = [this](std::size_t bytes) { note_read(bytes); };
  }

  Task<VerifyReport> run(TopicTest is_chosen) {
    snapshot_ = co_await take_snapshot(*flow_, is_chosen);
    goals_ = co_await list_goals(*flow_, snapshot_);
    const bool has_waited = co_await await_goals(*flow_, snapshot_, goals_, request_.wait);
    if (has_waited) snapshot_ = co_await take_snapshot(*flow_, is_chosen);
    std::erase_if(snapshot_.links,
                  [this](const LinkSnapshot& link) { return !goals_.contains(link.ends.source); });
    co_await read_context();
    unrescued_ = co_await find_unrescued(*flow_, snapshot_);

    for (const LinkSnapshot& link : snapshot_.links)
      report_.links.push_back({flow_->settings.source_alias, flow_->settings.target_alias, link.ends.source});
    const auto step = [this](std::size_t index) {
      return verify_link(snapshot_.links[index], report_.links[index]);
    };
    co_await io::for_each_index(snapshot_.links.size(), links_at_once, step);

    co_await store_results();
    warn_of_uncompared(is_chosen);
    co_await warn_of_standby();
    co_return std::move(report_);
  }

 private:
  Task<> read_context() {
    std::set<std::string> sources;
    std::set<std::string> targets;
    for (const LinkSnapshot& link : snapshot_.links) {
      sources.insert(link.ends.source.topic);
      if (link.on_target) targets.insert(link.ends.target.topic);
    }
    const std::vector<std::string> originals{sources.begin(), sources.end()};
    const std::vector<std::string> copies{targets.begin(), targets.end()};
    configs_.source = co_await client::describe_configs(flow_->source_admin, originals);
    configs_.target = co_await client::describe_configs(flow_->target_admin, copies);
    co_await flow_->neighbours.read_source();
    co_await flow_->neighbours.read_target();
    try {
      co_await flow_->mm2_offsets.read();
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::kafka) || client::is_retriable(failure)) throw;
      warn(fmt::format("{}; what MirrorMaker 2 has repeated since Twinlog last ran counts as extra",
                       failure.what()));
    }
  }

  Task<> verify_link(const LinkSnapshot& link, VerifiedLink& result) {
    try {
      const CopyGoal& goal = goals_.at(link.ends.source);
      if (!goal.failure.empty() || !link.failure.empty())
        throw Error("{}", link.failure.empty() ? goal.failure : link.failure);
      result.lag = link.lag();
      if (const Risk* reason = find_in(unrescued_, link.ends.source)) throw Error("{}", reason->detail);
      if (link.has_stale_progress && result.lag > 0) {
        result.tally.report({Difference::Kind::missing, LinkSide::source, on_wire(link.offsets.source_start),
                             on_wire(link.offsets.source_end) - 1, std::exchange(result.lag, 0),
                             "a topic is not the one that was copied"});
      } else if (!link.has_stale_progress) {
        co_await compare(link, goal, result);
      }
    } catch (const Error& failure) {
      result.failure = failure.what();
    }
    ++finished_;
  }

  Task<ComparisonPlan> plan_for(LinkSnapshot link, SourceOffset goal) {
    if (link.progress && link.progress->position.resolved)
      co_await adopt_unrecorded_copies(*flow_, link.ends, link.offsets, *link.progress);
    ComparisonScope scope{.goal = goal, .now = wall_now()};
    if (request_.since) {
      scope.since.source = co_await client::list_offset(flow_->source, link.ends.source, *request_.since);
      if (link.on_target)
        scope.since.target =
            co_await client::list_offset(flow_->target_admin, link.ends.target, *request_.since);
    }
    const client::TopicConfigs* source = &configs_of(configs_.source, link.ends.source.topic);
    const client::TopicConfigs* target =
        link.on_target ? &configs_of(configs_.target, link.ends.target.topic) : source;
    co_return plan_comparison(*flow_, link, {source, target}, scope);
  }

  Task<> compare(const LinkSnapshot& link, const CopyGoal& goal, VerifiedLink& result) {
    const ComparisonPlan plan = co_await plan_for(link, goal.end);
    LinkFindings found;
    try {
      co_await compare_link(*flow_, plan, pace_, found);
    } catch (const Error& failure) {
      result.failure = failure.what();
    }
    result.tally = std::move(found.tally);
    if (std::string doubt = explain_doubt(link.ends, result.tally); !doubt.empty()) {
      result.failure = std::move(doubt);
      result.tally.different = 0;
      result.tally.ranges.clear();
      result.tally.keys.clear();
    }
    if (!result.failure.empty()) co_return;
    // The contents cannot show this where the cleaner has taken the copies.
    if (link.progress && !plan.rules.is_promoted && result.tally.different == 0) {
      const SourceOffset divergence = std::max(link.source_divergence(), link.offsets.source_start);
      if (divergence < std::min(link.progress->position.source, link.offsets.source_end)) {
        result.lag = link.offsets.source_end - divergence;
        result.failure = fmt::format(
            "the source has lost its records from offset {} on, and the link has not copied those that "
            "replace them; run it again",
            divergence.value);
        co_return;
      }
    }
    const SourceOffset next = found.first_uncopied.known()
                                  ? found.first_uncopied
                                  : std::max({goal.end, found.copied_end, plan.progress.position.source});
    result.lag = std::max<std::int64_t>(link.offsets.source_end - next, 0);
    if (!found.first_uncopied.known()) co_return;
    result.failure = fmt::format("the records from offset {} on are not copied: {}", next.value,
                                 goal.unmet.empty() ? "the link went back; run it again" : goal.unmet);
  }

  void warn(const std::string& text) { report_.warnings.push_back(flow_->settings.name() + ": " + text); }

  // Why the differences may all be the copies of a flow whose state cannot be read. Empty if they cannot.
  [[nodiscard]] std::string explain_doubt(const LinkEnds& link, const Tally& tally) const {
    std::string reason;
    for (const Difference& range : tally.ranges) {
      if (range.kind == Difference::Kind::changed || range.kind == Difference::Kind::damaged) return {};
      if (range.side == LinkSide::source && !needs_screen(*flow_, link.source, link.target.topic)) return {};
      reason = range.side == LinkSide::source
                   ? explain_unknown_origins(*flow_, link.source.topic)
                   : explain_unknown_writers(*flow_, link.source.topic, link.target.topic);
      if (reason.empty()) return {};
    }
    return reason;
  }

  // A run that has not compared all of a link cannot clear an earlier difference, or lessen it.
  [[nodiscard]] std::optional<Verification> result_to_store(const LinkSnapshot& link,
                                                            const VerifiedLink& result) const {
    const bool is_whole = !request_.since && result.failure.empty() && result.tally.unchecked == 0;
    const Verification* earlier = find_in(flow_->state().reports().verifications, link.ends.source);
    const bool is_no_news =
        result.tally.different == 0 || (earlier != nullptr && earlier->different >= result.tally.different &&
                                        earlier->source_topic_id == link.offsets.source_topic_id &&
                                        earlier->target_topic_id == link.offsets.target_topic_id);
    if (!is_whole && is_no_news) return std::nullopt;
    // Without a link there may be no state topic, and looking must not create one.
    if (!link.progress && !link.has_stale_progress) return std::nullopt;
    return Verification{.time = wall_now(),
                        .different = result.tally.different,
                        .compared_to = is_whole ? goals_.at(link.ends.source).end : SourceOffset{},
                        .source_topic_id = link.offsets.source_topic_id,
                        .target_topic_id = link.offsets.target_topic_id};
  }

  void warn_of(const std::vector<Risk>& risks) {
    for (const Risk& risk : risks) warn(fmt::format("{}: {}", risk.kind, risk.sentence()));
  }

  // What the source does not show any more, or not yet.
  void warn_of_uncompared(const TopicTest& is_chosen) {
    warn_of(find_deleted_topics(*flow_, snapshot_, is_chosen));
    std::vector<std::string> with_losses;
    for (const LinkSnapshot& link : snapshot_.links) {
      if (link.progress && !link.progress->position.lost.empty())
        with_losses.push_back(to_string(link.ends.source));
    }
    std::vector<std::string> held_back;
    for (const auto& [source, goal] : goals_) {
      if (goal.is_held_back) held_back.push_back(to_string(source));
    }
    if (!with_losses.empty())
      warn(report::some_of(with_losses) +
           ": the source deleted records before they were copied, so neither site has them");
    if (!held_back.empty())
      warn(report::some_of(held_back) +
           ": the records behind an open transaction are neither copied nor compared");
  }

  Task<> warn_of_standby() {
    FlowStatus status;
    co_await add_standby_risks(*flow_, snapshot_, status);
    warn_of(status.risks);
  }

  Task<> store_results() {
    bool has_any = false;
    for (std::size_t index = 0; index < snapshot_.links.size(); ++index) {
      const LinkSnapshot& link = snapshot_.links[index];
      const std::optional<Verification> result = result_to_store(link, report_.links[index]);
      if (result) flow_->journal().note(state_record::verification(link.ends.source, result));
      has_any = has_any || result.has_value();
    }
    try {
      if (has_any) co_await store_commands(*flow_);
    } catch (const Error& failure) {
      warn(fmt::format("the result is not stored, so `twinlog status` will not show it: {}", failure.what()));
    }
  }

  void note_read(std::size_t bytes) {
    bytes_read_ += bytes;
    if (steady_now() - reported_ <= report_interval) return;
    reported_ = steady_now();
    log::info("{}: verified {} of {} links, and read {} MB", flow_->settings.name(), finished_,
              snapshot_.links.size(), bytes_read_ / 1'000'000);
  }

  FlowContext* flow_;
  VerifyRequest request_;
  FlowSnapshot snapshot_;
  CopyGoals goals_;
  BothSides<Configs> configs_;
  Unrescued unrescued_;
  ReadPace pace_;
  VerifyReport report_;
  std::size_t finished_ = 0;
  std::size_t bytes_read_ = 0;
  Instant reported_ = steady_now();
};

}  // namespace

Task<VerifyReport> verify(FlowContext& flow, const Choice& choice, VerifyRequest request) {
  FlowVerifier verifier{flow, request};
  co_return co_await verifier.run(data_topics(flow, choice.topics));
}

Task<VerifyReport> verify(ChosenFlows& chosen, const Choice& choice, VerifyRequest request) {
  if (!chosen.failures.empty()) throw Error("{}", chosen.failures.front());
  VerifyReport all;
  for (FlowContext& flow : chosen.flows) {
    const VerifyReport one = co_await verify(flow, choice, request);
    all.links.insert(all.links.end(), one.links.begin(), one.links.end());
    all.warnings.insert(all.warnings.end(), one.warnings.begin(), one.warnings.end());
  }
  std::vector<std::string> compared;
  compared.reserve(all.links.size());
  for (const VerifiedLink& link : all.links) compared.push_back(link.source.topic);
  if (!compared.empty()) all.unmatched = choice.topics.unmatched(compared);
  co_return all;
}

}  // namespace twinlog::mirror
