#include "mirror/verify/verify.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "mirror/lanes/forwarder.h"
#include "mirror/lanes/throttle.h"
#include "mirror/sync/topic_settings.h"
#include "mirror/verify/comparer.h"

namespace twinlog::mirror {
namespace {

using Configs = std::map<std::string, client::DescribedConfigs>;

constexpr std::size_t links_at_once = 4;
constexpr std::size_t fetch_bytes = std::size_t{4} << 20;
constexpr Duration report_interval{5000};

bool compacts(const Configs& configs, const std::string& topic) {
  const client::DescribedConfigs& described = configs.at(topic);
  if (!described.outcome.ok())
    throw Error("cannot read the settings of {}: {}; grant DESCRIBE_CONFIGS on it", topic,
                described.outcome.text());
  return is_compacted(described.configs);
}

class Verifier {
 public:
  Verifier(FlowContext& flow, const Picture& picture, VerifyRequest request)
      : flow_(&flow), picture_(&picture), request_(request) {
    throttle_.set_rate(request.max_rate, steady_now());
  }

  Task<std::vector<VerifiedLink>> run() {
    std::vector<std::string> sources;
    std::set<std::string> targets;
    for (const std::string& topic : picture_->topics()) {
      sources.push_back(topic);
      targets.insert(flow_->settings.topics.target_topic(topic));
    }
    const std::vector<std::string> copies{targets.begin(), targets.end()};
    source_configs_ = co_await client::describe_configs(flow_->source_admin, sources);
    target_configs_ = co_await client::describe_configs(flow_->target_admin, copies);
    for (const PicturedLink& link : picture_->links)
      results_.push_back({flow_->settings.source_alias, flow_->settings.target_alias, link.ends.source});
    const auto step = [this](std::size_t index) {
      return verify_link(picture_->links[index], results_[index]);
    };
    co_await io::for_each_index(results_.size(), links_at_once, step);
    co_return std::move(results_);
  }

 private:
  Task<> verify_link(const PicturedLink& link, VerifiedLink& result) {
    try {
      if (!link.failure.empty()) throw Error("{}", link.failure);
      result.lag = link.lag();
      if (link.ledger) {
        co_await compare(link, result);
      } else if (link.has_stale_ledger && result.lag > 0) {
        result.tally.different = result.lag;
        result.tally.ranges.push_back({Difference::Kind::missing, false, on_wire(link.survey.source_start),
                                       on_wire(link.survey.source_end) - 1, std::exchange(result.lag, 0),
                                       "a topic is not the one that was copied"});
      }
    } catch (const Error& failure) {
      result.failure = failure.what();
    }
    ++finished_;
  }

  Task<ComparisonRules> prepare(const PicturedLink& link, Ledger& ledger) {
    const FlowSettings& flow = flow_->settings;
    const std::string& topic = link.ends.source.topic;
    Survey survey = link.survey;
    const bool is_promoted = flow.topics.judge(topic) == TopicVerdict::promoted;
    const Cut* cut = find_in(flow_->state().orders().cuts, link.ends.source);
    if (is_promoted && cut != nullptr) survey.target_end = std::min(survey.target_end, cut->target_end);
    // The stored progress is a second old, or a killed worker's last.
    ledger.progress.producer = {};
    if (ledger.progress.source >= survey.source_start && ledger.progress.source <= survey.source_end) {
      co_await recover_tail(*flow_, link.ends, survey, ledger);
    }

    ComparisonRules rules{.editor = flow.topics.editor(topic),
                          .source_from = survey.source_start,
                          .target_from = survey.target_start,
                          .target_end = is_promoted ? ledger.progress.target
                                                    : std::max(survey.target_end, ledger.progress.target),
                          .source_compacts = compacts(source_configs_, topic),
                          .target_compacts = compacts(target_configs_, link.ends.target.topic),
                          .may_begin_late = flow.start_at != StartAt::earliest};
    SourceOffset from;
    // On the way home, what lies before the turn is the other flow's to verify.
    if (flow.topics.is_detoured(topic) && !ledger.progress.turns.empty())
      from = ledger.progress.turns.back().source;
    if (request_.since) {
      const Offset first = co_await client::list_offset(flow_->source, link.ends.source, *request_.since);
      from = std::max(from, first.known() ? SourceOffset{first.value} : ledger.progress.source);
    }
    if (from.known()) {
      rules.source_from = std::max(rules.source_from, from);
      rules.target_from = std::max(rules.target_from, ledger.translate(from).offset);
    }
    if (flow.topics.is_detoured(topic) && !ledger.progress.turns.empty())
      rules.target_from = std::max(rules.target_from, ledger.progress.turns.back().target_end);
    co_return rules;
  }

  Task<> compare(const PicturedLink& link, VerifiedLink& result) {
    Ledger ledger = *link.ledger;
    const ComparisonRules rules = co_await prepare(link, ledger);
    const Survey& survey = link.survey;
    result.lag =
        std::max<std::int64_t>(survey.source_end - std::max(ledger.progress.source, survey.source_start), 0);

    const auto bytes = static_cast<std::int32_t>(
        std::clamp<std::size_t>(throttle_.portion() / links_at_once, 1, fetch_bytes));
    // Recovery may have read past the ends that the survey saw.
    const auto end_of = [](auto surveyed, auto stored, auto recovered) {
      return on_wire(recovered > stored ? std::max(surveyed, recovered) : surveyed);
    };
    const Offset source_end = end_of(survey.source_end, link.ledger->progress.source, ledger.progress.source);
    const Offset target_end = end_of(survey.target_end, link.ledger->progress.target, ledger.progress.target);
    client::PartitionReader source{flow_->source,
                                   link.ends.source,
                                   on_wire(rules.source_from),
                                   source_end,
                                   {isolation_of(flow_->settings), bytes}};
    client::PartitionReader target{
        flow_->target_admin, link.ends.target, on_wire(rules.target_from), target_end, {.bytes = bytes}};
    Comparer comparer{ledger, rules};
    comparer.add_source({}, survey.source_start, false);
    comparer.add_target({}, survey.target_start, false);
    for (auto need = comparer.run(); need != Comparer::Need::nothing; need = comparer.run()) {
      const bool on_target = need == Comparer::Need::target;
      client::PartitionReader& reader = on_target ? target : source;
      std::vector<records::Batch> batches;
      try {
        batches = co_await read(reader);
      } catch (const Malformed& damage) {
        result.tally = comparer.tally();
        ++result.tally.different;
        result.tally.ranges.push_back(
            {Difference::Kind::damaged, on_target, reader.position(), reader.position(), 1, damage.what()});
        throw;
      }
      if (on_target) {
        comparer.add_target(std::move(batches), TargetOffset{reader.log_start().value}, reader.is_done());
      } else {
        comparer.add_source(std::move(batches), SourceOffset{reader.log_start().value}, reader.is_done());
      }
      if (target.is_held_back() && target.position() < on_wire(ledger.progress.target)) {
        throw Error("an open transaction hides {} from offset {} on", to_string(link.ends.target),
                    target.position().value);
      }
    }
    result.tally = comparer.tally();
    for (Difference& range : result.tally.ranges) {
      if (range.kind == Difference::Kind::extra && range.note.empty()) co_await tell_if_repeated(link, range);
    }
  }

  Task<std::vector<records::Batch>> read(client::PartitionReader& reader) {
    while (throttle_.due() > steady_now())
      co_await io::sleep_for(std::chrono::ceil<Duration>(throttle_.due() - steady_now()));
    std::vector<records::Batch> batches = co_await reader.read();
    for (const records::Batch& batch : batches) {
      throttle_.charge(batch.header().size, steady_now());
      bytes_read_ += batch.header().size;
    }
    if (steady_now() - reported_ > report_interval) {
      reported_ = steady_now();
      log::info("{}: verified {} of {} links, and read {} MB", flow_->settings.name(), finished_,
                results_.size(), bytes_read_ / 1'000'000);
    }
    co_return batches;
  }

  // By the range's first record.
  Task<> tell_if_repeated(const PicturedLink& link, Difference& range) {
    client::PartitionReader target{
        flow_->target_admin, link.ends.target, range.first, range.first + 1, {.bytes = 1}};
    const std::vector<records::Batch> batches = co_await read(target);
    for (const records::Batch& batch : batches) {
      records::RecordReader reader{batch};
      const records::Record* record = reader.next();
      while (record != nullptr && record->offset < range.first) record = reader.next();
      if (record == nullptr) continue;
      const bool is_repeat =
          co_await is_in_source(*flow_, link.ends, link.survey, *record, batch.header().log_append_time);
      if (is_repeat) range.kind = Difference::Kind::repeated;
    }
  }

  FlowContext* flow_;
  const Picture* picture_;
  VerifyRequest request_;
  Configs source_configs_;
  Configs target_configs_;
  Throttle throttle_;
  std::vector<VerifiedLink> results_;
  std::size_t finished_ = 0;
  std::size_t bytes_read_ = 0;
  Instant reported_ = steady_now();
};

}  // namespace

Task<std::vector<VerifiedLink>> verify(FlowContext& flow, const Choice& choice, VerifyRequest request) {
  const Picture picture = co_await take_picture(flow, data_topics(flow, choice.topics));
  Verifier verifier{flow, picture, request};
  co_return co_await verifier.run();
}

Task<std::vector<VerifiedLink>> verify(ChosenFlows& chosen, const Choice& choice, VerifyRequest request) {
  if (!chosen.failures.empty()) throw Error("{}", chosen.failures.front());
  std::vector<VerifiedLink> links;
  for (FlowContext& flow : chosen.flows) {
    const std::vector<VerifiedLink> verified = co_await verify(flow, choice, request);
    links.insert(links.end(), verified.begin(), verified.end());
  }
  co_return links;
}

}  // namespace twinlog::mirror
