#include "mirror/ops/drill/canaries.h"

#include <algorithm>
#include <array>

#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {
namespace {

constexpr std::string_view canary_check = "canaries arrive";

std::string canary_prefix_of(const FlowSettings& flow) {
  return fmt::format("mm2-twinlog-drill.{:x}.",
                     records::partition_for_key(flow.name(), std::numeric_limits<std::int32_t>::max()));
}

Task<> delete_own_topics(client::Cluster& site, const std::string& prefix) {
  std::vector<std::string> names;
  for (const auto& [name, layout] : co_await site.describe_all()) {
    if (name.starts_with(prefix)) names.push_back(name);
  }
  for (const auto& [name, outcome] : co_await client::delete_topics(site, names)) {
    if (outcome.ok() || outcome.error == protocol::ErrorCode::unknown_topic_or_partition) continue;
    throw Error("cannot delete {} on {}: {}; grant DELETE on the topics that begin with {}", name,
                site.alias(), outcome.text(), prefix);
  }
}

class Canaries {
 public:
  Canaries(FlowContext& flow, const std::string& stem)
      : flow_(&flow), source_{stem + "internal", 0}, target_{stem + "copy.internal", 0} {}

  // Why the source does not let it, if so.
  Task<std::string> create() {
    const std::int16_t replicas = co_await replicas_on(flow_->source_admin, flow_->settings.topic_replicas);
    std::vector<client::NewTopic> topics{{source_.topic, 1, replicas}};
    client::Outcomes outcomes = co_await client::create_topics(flow_->source_admin, topics);
    if (outcomes.at(source_.topic).error == protocol::ErrorCode::invalid_replication_factor) {
      topics.front().replicas = -1;  // The file's factor is meant for the target.
      outcomes = co_await client::create_topics(flow_->source_admin, topics);
    }
    const client::ApiError& outcome = outcomes.at(source_.topic);
    if (!outcome.ok())
      co_return fmt::format("{} does not let the mirror create a topic: {}", flow_->settings.source_alias,
                            outcome.text());
    const Job first = [this] { return as_job(send()); };
    try {
      co_await with_retries(first);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::kafka)) throw;
      co_return failure.what();
    }
    flow_->journal().note(state_record::route(source_.topic, Route{Route::Kind::to, target_.topic}));
    co_await store_commands(*flow_);
    co_return "";
  }

  Task<> send() {
    const std::array canary{client::Message{std::to_string(sent_), "canary"}};
    co_await client::append(flow_->source, source_, canary);
    ++sent_;
  }

  Task<bool> have_all_arrived() {
    const client::TopicLayout layout = co_await flow_->target_admin.describe_topic(target_.topic);
    if (layout.error != protocol::ErrorCode::none) co_return false;
    client::PartitionReader reader{
        flow_->target_admin, target_, next_, Offset{std::numeric_limits<std::int64_t>::max()}, {}};
    const std::function<bool(const records::Record&)> count = [this](const records::Record& record) {
      if (record.key == std::to_string(arrived_)) ++arrived_;
      return true;
    };
    co_await reader.visit_records(count);
    next_ = reader.position();
    co_return arrived_ == sent_;
  }

 private:
  FlowContext* flow_;
  TopicPartition source_;
  TopicPartition target_;
  std::int64_t sent_ = 0;
  std::int64_t arrived_ = 0;
  Offset next_{0};
};

}  // namespace

Task<std::optional<Duration>> send_canaries(FlowContext& flow, const LivePlan& plan, DrillOutcome& outcome,
                                            Interruption is_interrupted) {
  const std::string name{canary_check};
  const std::string stem = fmt::format("{}{}.", canary_prefix_of(flow.settings), epoch_ms(outcome.started));
  if (flow.topics.is_paused(stem) || flow.topics.promotion(stem).stage != Promotion::Stage::lifted) {
    outcome.check(name, false, "the whole flow is paused or failed over");
    co_return std::nullopt;
  }
  Canaries canaries{flow, stem};
  const std::string refusal = co_await canaries.create();
  if (!refusal.empty()) {
    outcome.checks.push_back(
        {name, CheckResult::not_rehearsed, refusal + "; so the way of a new record was not tried"});
    co_return std::nullopt;
  }
  const std::function<Task<bool>()> arrived = [&] { return canaries.have_all_arrived(); };
  // The first one also waits for its topic and link, so it is not timed.
  bool has_arrived = co_await poll_until(arrived, plan.timeout, is_interrupted);
  Duration longest{0};
  for (std::int64_t number = 0; has_arrived && number < plan.canaries; ++number) {
    const Instant sent = steady_now();
    co_await canaries.send();
    has_arrived = co_await poll_until(arrived, plan.timeout, is_interrupted);
    longest = std::max(longest, std::chrono::ceil<Duration>(steady_now() - sent));
  }
  outcome.check(name, has_arrived,
                has_arrived ? fmt::format("{} did, the slowest in {} ms", plan.canaries, longest.count())
                            : fmt::format("one had not after {} s", report::Cell{plan.timeout}.text()));
  co_return has_arrived ? std::optional{longest} : std::nullopt;
}

Task<> remove_canaries(FlowContext& flow) {
  const std::string prefix = canary_prefix_of(flow.settings);
  co_await flow.store.refresh();
  bool has_routes = false;
  for (const auto& [topic, route] : flow.state().commands().overrides.routes) {
    if (!topic.starts_with(prefix)) continue;
    flow.journal().note(state_record::route(topic, std::nullopt));
    has_routes = true;
  }
  if (has_routes) {
    co_await store_commands(flow);
    co_await await_workers(flow);
  }
  // The source first, so that no worker creates the copy again.
  co_await delete_own_topics(flow.source_admin, prefix);
  co_await delete_own_topics(flow.target_admin, prefix);
  bool has_links = false;
  for (const TopicPartition& source : flow.state().links()) {
    if (!source.topic.starts_with(prefix)) continue;
    flow.journal().erase_link(source);
    has_links = true;
  }
  if (has_links) co_await store_commands(flow);
}

}  // namespace twinlog::mirror
