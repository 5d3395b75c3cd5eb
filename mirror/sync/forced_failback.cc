#include "mirror/sync/forced_failback.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

Timestamp time_on_source(const FlowContext& flow) {
  const State* back = flow.neighbours.into_source(flow.settings.target_alias);
  return back == nullptr ? no_timestamp : last_failback_time(flow.state(), *back);
}

Risk unresumed_flow(const FlowSettings& flow, const std::string& live, const std::string& lost) {
  return {"no second copy", flow.name(),
          fmt::format("{} is live since a forced failback, and what was failed over is not copied to {}",
                      live, lost),
          fmt::format("run `twinlog failback --from {} --to {}`", lost, live)};
}

}  // namespace

Timestamp forced_failback_time(const State& back) {
  Timestamp time = no_timestamp;
  for (const auto& [patterns, promotion] : back.commands().overrides.promotions.all()) {
    if (promotion.is_failback) time = promotion.time;
  }
  return time;
}

Timestamp last_failback_time(const State& out, const State& back) {
  const Timestamp forced = forced_failback_time(back);
  if (forced == no_timestamp) return forced;
  const auto& events = out.switches().events;
  const auto is_forced_failover = [](const auto& entry) {
    const Event& event = entry.second;
    return event.operation == Operation::failover && event.forced && event.result == Event::Result::done &&
           event.topics == PatternCommands<Promotion>::everything;
  };
  return std::any_of(events.lower_bound({forced, {}}), events.end(), is_forced_failover) ? no_timestamp
                                                                                         : forced;
}

bool is_ended_by_failback(const Promotion& promotion, Timestamp forced) {
  return promotion.stage == Promotion::Stage::done && !promotion.is_retired && promotion.time < forced;
}

bool has_promotion_before(const State& state, Timestamp time) {
  const TopicOverrides& overrides = state.commands().overrides;
  const auto is_before = [time](const auto& entry) { return is_ended_by_failback(entry.second, time); };
  return std::ranges::any_of(overrides.promotions.all(), is_before) ||
         std::ranges::any_of(overrides.promoted_topics, is_before);
}

bool is_failed_back_by_force(const FlowContext& flow, const std::string& source_topic) {
  return is_ended_by_failback(flow.topics.promotion(source_topic), time_on_source(flow));
}

Task<std::optional<Risk>> find_forced_failback(FlowContext& flow) {
  const FlowSettings& settings = flow.settings;
  if (forced_failback_time(flow.state()) != no_timestamp) {
    co_await flow.neighbours.read_source();
    const State* out = flow.neighbours.into_source(settings.target_alias);
    if (out == nullptr || last_failback_time(*out, flow.state()) != no_timestamp)
      co_return unresumed_flow(settings, settings.target_alias, settings.source_alias);
    co_return Risk{
        "no second copy", settings.name(), "a forced failback has stopped it",
        fmt::format("run `twinlog reverse --from {} --to {}`", settings.source_alias, settings.target_alias)};
  }
  if (settings.is_reverse_only || !has_promotion_before(flow.state(), Timestamp::max()))
    co_return std::nullopt;
  co_await flow.neighbours.read_source();
  if (!has_promotion_before(flow.state(), time_on_source(flow))) co_return std::nullopt;
  co_return unresumed_flow(settings, settings.source_alias, settings.target_alias);
}

Task<> refuse_after_forced_failback(FlowContext& flow) {
  const std::optional<Risk> risk = co_await find_forced_failback(flow);
  if (risk) throw Error("{}; first {}", risk->detail, risk->cure);
}

}  // namespace twinlog::mirror
