#include "mirror/links/starter.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "common/protocol/messages/init_producer_id.h"
#include "mirror/lanes/refusals.h"
#include "mirror/links/producer_choice.h"
#include "mirror/links/recovery.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

// Each may hold a fetch from both sites.
constexpr std::size_t recoveries_at_once = 4;

// One site's answers about all partitions of a round.
struct SiteSurvey {
  client::TopicLayouts layouts;
  client::ListedOffsets starts;
  client::ListedOffsets ends;
  client::ListedOffsets log_ends;  // With what is not yet replicated, which `ends` and fetches leave out.
};

struct SiteQuestions {
  std::vector<TopicPartition> partitions;
  std::vector<TopicPartition> log_ends;
};

Task<> survey_site(client::Cluster& site, const SiteQuestions& questions, SiteSurvey& survey) {
  const std::vector<TopicPartition>& partitions = questions.partitions;
  std::vector<std::string> topics;
  topics.reserve(partitions.size());
  for (const TopicPartition& partition : partitions) topics.push_back(partition.topic);
  survey.layouts = co_await site.describe(topics);
  std::map<TopicPartition, LeaderEpoch> current_epochs;
  for (const TopicPartition& partition : questions.log_ends) {
    const std::vector<LeaderEpoch>& epochs = survey.layouts.at(partition.topic).epochs;
    const auto index = static_cast<std::size_t>(partition.partition);
    if (index < epochs.size() && epochs[index].known()) current_epochs[partition] = epochs[index];
  }
  survey.log_ends = co_await client::list_epoch_ends(site, std::move(current_epochs));
  survey.starts = co_await client::list_offsets(site, partitions, protocol::earliest_timestamp);
  survey.ends = co_await client::list_offsets(site, partitions, protocol::latest_timestamp);
}

BrokerId leader_in(const SiteSurvey& survey, const TopicPartition& partition) {
  const std::vector<BrokerId>& leaders = survey.layouts.at(partition.topic).leaders;
  const auto index = static_cast<std::size_t>(partition.partition);
  if (index < leaders.size() && leaders[index].known()) return leaders[index];
  throw client::Refusal(ErrorCode::leader_not_available, to_string(partition));
}

bool is_denied(const client::Refusal& refusal) {
  return refusal.code() == ErrorCode::topic_authorization_failed;
}

class Round {
 public:
  Round(FlowContext& flow, std::vector<LinkStart>& starts) : flow_(flow), starts_(starts) {}

  Task<> run() {
    co_await survey();
    std::vector<Task<>> workers;
    workers.reserve(recoveries_at_once);
    for (std::size_t count = 0; count < recoveries_at_once; ++count) workers.push_back(prepare_some());
    co_await io::all_of(std::move(workers));
  }

 private:
  static LinkEnds ends_of(const LinkStart& start) {
    return {{start.topic.source, start.partition},
            {start.topic.target, start.partition},
            start.topic.target_stamps_time};
  }

  Stored stored_for(const TopicPartition& source) {
    return mirror::stored_for(flow_.journal(), flow_.mm2_positions, source);
  }

  Task<> survey() {
    SiteQuestions of_source;
    SiteQuestions of_target;
    std::map<TopicPartition, LeaderEpoch> epochs;
    std::vector<std::string> refusing;
    bool any_adopts = false;
    for (const LinkStart& start : starts_) {
      const LinkEnds link = ends_of(start);
      of_source.partitions.push_back(link.source);
      of_target.partitions.push_back(link.target);
      if (start.obstacle) refusing.push_back(start.topic.target);
      const Stored stored = stored_for(link.source);
      any_adopts = any_adopts || adopts(stored);
      if (stored.ledger != nullptr && stored.ledger->last_epoch().known())
        epochs[link.source] = stored.ledger->last_epoch();
      if (stored.ledger != nullptr && !stored.ledger->progress.settled)
        of_target.log_ends.push_back(link.target);
    }
    std::vector<Task<>> surveys;
    surveys.push_back(survey_site(flow_.source, of_source, source_));
    surveys.push_back(survey_site(flow_.target, of_target, target_));
    co_await io::all_of(std::move(surveys));
    epoch_ends_ = co_await client::list_epoch_ends(flow_.source, epochs);
    std::ranges::sort(refusing);
    refusing.erase(std::ranges::unique(refusing).begin(), refusing.end());
    if (!refusing.empty()) target_settings_ = co_await client::describe_configs(flow_.target_admin, refusing);
    if (any_adopts) syncs_ = co_await read_offset_syncs(flow_);
  }

  [[nodiscard]] Survey survey_of(const LinkStart& start, const LinkEnds& link) const {
    const auto asked = epoch_ends_.find(link.source);
    const client::ListedOffset epoch_end =
        asked == epoch_ends_.end() ? client::ListedOffset{} : asked->second;
    return {.source_cluster = flow_.source.id(),
            .source_topic_id = source_.layouts.at(link.source.topic).id,
            .source_start = SourceOffset{source_.starts.at(link.source).get().value},
            .source_end = SourceOffset{source_.ends.at(link.source).get().value},
            .target_topic = link.target.topic,
            .target_topic_id = target_.layouts.at(link.target.topic).id,
            .target_start = TargetOffset{target_.starts.at(link.target).get().value},
            .target_end = TargetOffset{target_.ends.at(link.target).get().value},
            .target_lost_from = start.target_lost_from,
            .source_epoch = epoch_end.epoch,
            .source_epoch_end = SourceOffset{epoch_end.get().value}};
  }

  Task<> prepare_some() {
    while (next_ < starts_.size()) {
      LinkStart& start = starts_[next_++];
      try {
        co_await prepare(start);
      } catch (const Error& failure) {
        start.failure = stop_for_failure(failure);
      }
    }
  }

  Task<> prepare(LinkStart& start) {
    const LinkEnds link = ends_of(start);
    Survey survey = survey_of(start, link);
    LinkOrder order{
        .id = start.id,
        .source = link.source,
        .target = link.target,
        .source_topic_id = survey.source_topic_id,
        .source_leader = leader_in(source_, link.source),
        .source_epoch =
            source_.layouts.at(link.source.topic).epochs.at(static_cast<std::size_t>(start.partition)),
        .target_leader = leader_in(target_, link.target),
        .target_stamps_time = link.target_stamps_time,
        .keeps_offsets = flow_.settings.preserves(link.source.topic)};

    co_await confirm_early_ends(link, survey);
    co_await confirm_parting(flow_, link, flow_.journal().ledger(link.source), survey);
    Stored stored = stored_for(link.source);
    if (adopts(stored)) stored.syncs = std::move(syncs_[link.source]);
    const bool is_detoured = flow_.settings.topics.is_detoured(link.source.topic);
    Placement placed = place(stored, survey, is_detoured ? StartAt::earliest : flow_.settings.start_at);
    if (!placed.stall.empty()) throw Error("{}", placed.stall);
    if (placed.unguided && survey.target_end > survey.target_start)
      co_await check_occupied(link, survey, placed);

    Progress& progress = placed.ledger.progress;
    TailReport tail{.highest_epoch = progress.producer.epoch};
    if (!progress.settled) tail = co_await recover(link, survey, placed);
    if (order.keeps_offsets) check_room(start, survey, progress);
    const Selection selection = selection_of(start);
    const bool is_transactional = flow_.settings.exactly_once;
    auto producer = choose_producer(placed, tail, selection,
                                    start.needs_new_epoch || start.stuck_at == progress.producer);
    if (is_transactional || !start.idempotent) producer.emplace();
    const bool keeps_sequence = producer == progress.producer && progress.producer.id.known();
    if (!keeps_sequence) check_tail_shows(start, link, survey);
    if (!producer) producer = co_await new_producer();
    progress.producer = *producer;
    progress.started_under = order.source_epoch;
    progress.selection = selection;
    progress.settled = is_transactional;  // What a transaction writes counts only together with its progress.

    if (*start.outdated) co_return;
    if (placed.jumped) start.obstacle.reset();
    if (start.obstacle &&
        !start.obstacle->take_try(target_settings_[link.target.topic].configs, steady_now())) {
      order.until = start.obstacle->stop().offset;
      if (progress.source >= *order.until) {
        start.failure = start.obstacle->stop();
        co_return;
      }
    }

    const std::string name = link_name(flow_.settings, link.source);
    for (const std::string& warning : placed.warnings) log::warning("{}: {}", name, warning);
    if (!placed.notice.empty()) log::info("{}: {}", name, placed.notice);
    order.from = progress.source;
    order.producer = progress.producer;
    start.order = std::move(order);
    flow_.journal().edit_ledger(link.source) = std::move(placed.ledger);
  }

  // An end before the progress means lost records, and so a second copy, unless a deposed leader gave it.
  Task<> confirm_early_ends(const LinkEnds& link, const Survey& survey) {
    const Ledger* ledger = flow_.journal().ledger(link.source);
    if (ledger == nullptr) co_return;
    const SourceOffset copied_from = ledger->progress.source;
    const TargetOffset copied_to = ledger->progress.target;
    if (survey.source_end < copied_from)
      co_await client::confirm_leader(flow_.source, link.source, source_.ends.at(link.source));
    if (survey.source_epoch_end.known() && survey.source_epoch_end < copied_from)
      co_await client::confirm_leader(flow_.source, link.source, epoch_ends_.at(link.source));
    if (survey.target_end < copied_to)
      co_await client::confirm_leader(flow_.target, link.target, target_.ends.at(link.target));
  }

  // Without its sequence, only the comparison keeps a link from repeating a write that awaits replication.
  void check_tail_shows(LinkStart& start, const LinkEnds& link, const Survey& survey) const {
    const client::ListedOffset* listed = find_in(target_.log_ends, link.target);
    if (listed == nullptr || !listed->get().known()) return;
    // The end as first seen, or other writers could keep the link waiting for ever.
    const TargetOffset log_end{listed->offset.value};
    start.awaited_end = std::min(log_end, start.awaited_end.value_or(log_end));
    if (survey.target_end >= *start.awaited_end) return;
    throw client::Setback("it waits for the target to replicate offsets {}-{} of {}", survey.target_end.value,
                          start.awaited_end->value - 1, to_string(link.target));
  }

  void check_room(const LinkStart& start, const Survey& survey, const Progress& progress) const {
    const std::string key = flow_.settings.name() + ".offsets";
    if (progress.source.value >= survey.target_end.value) return;
    throw Error(
        "its next record cannot keep the offset {}, since {} already reaches {}; delete that topic to have "
        "it copied afresh, or set {} = translate",
        progress.source.value, start.topic.target, survey.target_end.value, key);
  }

  [[nodiscard]] Selection selection_of(const LinkStart& start) const {
    if (start.topic.source_compacted || flow_.settings.topics.transforms_records(start.topic.source)) {
      return Selection::unstable;
    }
    return flow_.settings.read_committed ? Selection::committed : Selection::everything;
  }

  Task<> check_occupied(const LinkEnds& link, const Survey& survey, Placement& placed) {
    bool is_a_copy = false;
    try {
      is_a_copy = co_await holds_source_records(flow_, link, survey);
    } catch (const client::Refusal& refusal) {
      if (!is_denied(refusal)) throw;
    }
    if (is_a_copy) {
      throw Error(
          "{} already holds records of the source, and no position is stored, so copying from the start "
          "would "
          "repeat them; choose where to go on with `twinlog reset`",
          to_string(link.target));
    }
    placed.warnings.push_back(
        fmt::format("it starts from the beginning, after the {} offsets that {} already holds",
                    survey.target_end - survey.target_start, to_string(link.target)));
  }

  Task<TailReport> recover(const LinkEnds& link, const Survey& survey, Placement& placed) {
    const Progress& progress = placed.ledger.progress;
    const bool knows_its_batches = progress.producer.id.known();
    try {
      const TailReport tail = co_await recover_tail(flow_, link, survey, placed.ledger);
      if (tail.unmatched > 0) {
        placed.warnings.push_back(
            fmt::format("{} records between target offsets {} and {} could not be matched with the source{}; "
                        "it goes on from {}, "
                        "so they may be there twice",
                        tail.unmatched, progress.target.value, survey.target_end.value,
                        knows_its_batches ? "" : ", or are another writer's", progress.source.value));
      }
      co_return tail;
    } catch (const client::Refusal& refusal) {
      if (!is_denied(refusal)) throw;
      log::trouble(
          flow_.settings.name() + " recovery",
          fmt::format("{}: {}; without READ on the target's topics the copy is at-least-once: a crash can "
                      "repeat records, and loses none",
                      flow_.settings.name(), refusal.what()),
          "denied");
      co_return TailReport{.sequence_holds = false, .highest_epoch = progress.producer.epoch};
    }
  }

  // Unknown if the target gives out no ids. Each link has its own, since two may share a partition.
  Task<records::ProducerStamp> new_producer() {
    const protocol::InitProducerIdRequest request;
    const auto connection = co_await flow_.target.any_broker();
    ErrorCode error = ErrorCode::unsupported_version;
    if (connection->version_of(protocol::InitProducerIdRequest::api)) {
      const auto response = co_await connection->call(request);
      error = response.error_code;
      if (error == ErrorCode::none)
        co_return records::ProducerStamp{response.producer_id, response.producer_epoch, Sequence{0}};
    }
    if (retriable(error)) throw client::Refusal(error, "asking the target for a producer id");
    report_no_idempotence(flow_.settings, name(error));
    co_return records::ProducerStamp{};
  }

  FlowContext& flow_;
  std::vector<LinkStart>& starts_;
  std::size_t next_ = 0;
  SiteSurvey source_;
  SiteSurvey target_;
  client::ListedOffsets epoch_ends_;
  std::map<std::string, client::DescribedConfigs> target_settings_;
  std::map<TopicPartition, std::vector<Run>> syncs_;
};

}  // namespace

std::string link_name(const FlowSettings& flow, const TopicPartition& source) {
  return flow.name() + ' ' + to_string(source);
}

void report_no_idempotence(const FlowSettings& flow, std::string_view cause) {
  log::trouble(
      flow.name() + " idempotence",
      fmt::format(
          "{}: the target refuses idempotent writes ({}), so each partition sends one batch at a time "
          "and the copy is at-least-once: a fault can repeat records, and loses none",
          flow.name(), cause),
      "refused");
}

Task<> prepare_starts(FlowContext& flow, std::vector<LinkStart>& starts, const StoreLedgers& store) {
  try {
    Round round{flow, starts};
    co_await round.run();
    if (std::ranges::any_of(starts, [](const LinkStart& start) { return start.order.has_value(); }))
      co_await store();
  } catch (const Error& failure) {
    for (LinkStart& start : starts) {
      start.order.reset();
      if (!start.failure) start.failure = stop_for_failure(failure);
    }
  }
}

}  // namespace twinlog::mirror
