#include "mirror/status/flow_status.h"

#include <algorithm>

#include "common/io/loop.h"
#include "mirror/status/group_status.h"
#include "mirror/status/rights_gaps.h"
#include "mirror/status/topic_risks.h"
#include "mirror/sync/first_waiting.h"
#include "mirror/sync/stray_writes.h"

namespace twinlog::mirror {
namespace {

constexpr std::string_view exactly_once = "exactly-once";
constexpr std::string_view once = "once";
constexpr std::string_view at_least_once = "at-least-once";

std::string_view guarantee_of(const FlowSettings& flow, const Progress* progress) {
  if (flow.exactly_once) return exactly_once;
  const bool has_sequence =
      progress == nullptr || (progress->producer.id.known() && progress->selection != Selection::unstable);
  return has_sequence ? once : at_least_once;
}

void find_state(const FlowContext& flow, const PicturedLink& link, const FlowStatus& status,
                LinkReport& report) {
  const std::string& topic = link.ends.source.topic;
  const Promotion promotion = flow.settings.topics.promotion(topic);
  const Stall* stall = find_in(flow.state().orders().stalls, link.ends.source);
  const std::string& origin = flow.state().source_cluster();
  const auto set = [&](LinkState state, std::string reason) {
    report.state = state;
    report.reason = std::move(reason);
  };
  if (promotion.stage == Promotion::Stage::stopping)
    return set(LinkState::promoted, "a failover or failback has not finished; run it again");
  if (promotion.stage != Promotion::Stage::lifted) {
    return set(LinkState::promoted, fmt::format("{} failover at {}", promotion.forced ? "forced" : "planned",
                                                report::Cell{promotion.time}.text()));
  }
  if (flow.settings.topics.is_paused(topic))
    return set(LinkState::paused, "`twinlog resume` starts it again");
  if (status.source_failure.empty() && !origin.empty() && origin != link.survey.source_cluster) {
    return set(
        LinkState::stalled,
        "the source is another cluster than before; check its address, or accept it with `twinlog reset`");
  }
  if (stall != nullptr && !link.awaits_reset) {
    return set(LinkState::stalled, stall->offset.known()
                                       ? fmt::format("at offset {}: {}", stall->offset.value, stall->reason)
                                       : stall->reason);
  }
  const Claim& holder = flow.state().holder(slot_of(link.ends.source));
  // A worker copies while its group is still forming.
  const bool is_worked_on = !holder.is_free() && !status.workers.empty();
  if (!is_worked_on) return set(LinkState::no_worker, "");
  if (!status.source_failure.empty()) return set(LinkState::stalled, "the source does not answer");
  if (!link.failure.empty()) return set(LinkState::stalled, link.failure);
  set(link.ledger && !link.awaits_reset ? LinkState::copying : LinkState::starting, "");
}

Task<> look_at_backlog(FlowContext& flow, const PicturedLink& link, LinkReport& report) {
  const Offset next = on_wire(link.survey.source_end - link.lag());
  const std::optional<FirstWaiting> first =
      co_await look_at_first_waiting(flow.source, link.ends.source, next);
  if (!first) co_return;
  if (first->written > no_timestamp) report.lag_time = std::max(wall_now() - first->written, Duration{0});
  if (report.state == LinkState::copying && flow.settings.read_committed && first->open_transaction.known()) {
    report.state = LinkState::held_back;
    report.reason = fmt::format("by an open transaction of producer {}", first->open_transaction.value);
  }
}

Task<> add_links(FlowContext& flow, const Picture& picture, FlowStatus& status) {
  constexpr std::size_t fetches_at_once = 16;
  for (const PicturedLink& link : picture.links) {
    const Progress* progress = link.ledger ? &link.ledger->progress : nullptr;
    LinkReport& report = status.links.emplace_back(
        LinkReport{.source = link.ends.source, .guarantee = guarantee_of(flow.settings, progress)});
    find_state(flow, link, status, report);
    if (progress != nullptr) {
      report.lost = progress->lost;
      report.skipped = progress->skipped_count;
      report.next = progress->source;
    }
    if (!picture.has_source || !link.failure.empty()) continue;
    if (report.state != LinkState::promoted) {
      report.lag = link.lag();
    } else if (link.lag() > 0 && watches_for_stray_writes(flow, link.ends.source.topic)) {
      status.risks.push_back({"stray writes", to_string(link.ends.source),
                              describe_stray_writes(flow.settings, link.ends.source, link.lag())});
    }
    if (report.lag == 0) report.lag_time = Duration{0};
  }
  const auto look = [&](std::size_t index) -> Task<> {
    if (status.links[index].lag <= 0) co_return;
    try {
      co_await look_at_backlog(flow, picture.links[index], status.links[index]);
    } catch (const Error&) {
      status.links[index].lag_time.reset();
    }
  };
  co_await io::for_each_index(picture.links.size(), fetches_at_once, look);
}

void add_topic_risks(const FlowContext& flow, const Picture& picture, const Choice& choice,
                     FlowStatus& status) {
  const TopicPolicy& policy = flow.settings.topics;
  for (const auto& [name, layout] : picture.source) {
    const bool is_left_out = policy.judge(name) == TopicVerdict::filtered_out &&
                             !policy.naming.is_heartbeats(name) && !policy.naming.is_cycle(name);
    if (is_left_out && choice.topics.accepts(name) && !flow.settings.only_leads_home)
      status.risks.push_back({"excluded topic", name, "the flow does not copy it"});
  }
  for (const std::string& topic : picture.topics()) {
    const std::string copy = policy.target_topic(topic);
    const client::TopicLayout* layout = find_in(picture.target, copy);
    if (layout == nullptr || layout->under_replicated == 0) continue;
    status.risks.push_back(
        {"under-replicated", copy,
         fmt::format("{} on {} with a replica out of sync",
                     report::count_of(layout->under_replicated, "partition"), status.target)});
  }
}

Task<> add_rights(FlowContext& flow, const Picture& picture, FlowStatus& status) {
  const std::vector<RightsGap> gaps = co_await find_rights_gaps(flow, picture);
  std::map<std::pair<std::string, bool>, std::vector<std::string>> topics;
  for (const RightsGap& gap : gaps) topics[{gap.principal, gap.writes}].push_back(gap.topic);
  for (const auto& [who, names] : topics) {
    status.risks.push_back({"missing right", who.first,
                            fmt::format("may not {} {} on {}", who.second ? "write to" : "read",
                                        report::some_of(names), status.target)});
  }
}

Task<> or_unchecked(Task<> check, std::string what, FlowStatus& status) {
  try {
    co_await std::move(check);
  } catch (const Error& failure) {
    status.risks.push_back({"not checked", std::move(what), failure.what()});
  }
}

Task<> add_workers(FlowContext& flow, FlowStatus& status) { status.workers = co_await live_workers(flow); }

template <class Item, class Value>
std::optional<Value> fold(const std::vector<Item>& items, std::optional<Value> Item::* member, auto counts,
                          auto combine) {
  Value total{0};
  for (const Item& item : items) {
    if (!counts(item)) continue;
    const std::optional<Value>& value = item.*member;
    if (!value) return std::nullopt;
    total = combine(total, *value);
  }
  return total;
}

bool is_not_promoted(const LinkReport& link) { return link.state != LinkState::promoted; }

}  // namespace

FlowVerdict FlowStatus::verdict() const {
  const auto is_known = [](const Risk& risk) { return risk.kind != Risk::not_checked; };
  if (std::ranges::any_of(risks, is_known)) return FlowVerdict::at_risk;
  return risks.empty() && source_failure.empty() ? FlowVerdict::ready : FlowVerdict::unknown;
}

std::optional<std::int64_t> FlowStatus::lag() const {
  return fold(links, &LinkReport::lag, is_not_promoted, std::plus{});
}

std::optional<Duration> FlowStatus::lag_time() const {
  return fold(links, &LinkReport::lag_time, is_not_promoted, std::ranges::max);
}

std::optional<std::int64_t> FlowStatus::read_again() const {
  if (!source_failure.empty()) return std::nullopt;
  return fold(
      groups, &GroupReport::read_again, [](const GroupReport& group) { return group.read_again.has_value(); },
      std::plus{});
}

Task<std::set<std::string>> live_workers(FlowContext& flow) {
  return client::group_members(flow.target_groups, flow.settings.group_id);
}

Task<FlowStatus> read_status(FlowContext& flow, const Choice& choice) {
  const Picture picture = co_await take_best_picture(flow, data_topics(flow, choice.topics));
  FlowStatus status{.source = flow.settings.source_alias,
                    .target = flow.settings.target_alias,
                    .source_failure = picture.source_failure,
                    .guarantee = guarantee_of(flow.settings, nullptr)};
  for (const auto& [started, drill] : flow.state().orders().drills)
    status.drills.insert(status.drills.begin(), drill);
  co_await or_unchecked(add_workers(flow, status), "workers", status);
  co_await add_links(flow, picture, status);
  add_topic_risks(flow, picture, choice, status);
  co_await or_unchecked(add_settings_risks(flow, picture, status.risks), "topic settings", status);
  co_await or_unchecked(add_groups(flow, picture, choice, status), "groups", status);
  if (picture.has_source) co_await or_unchecked(add_rights(flow, picture, status), "rights", status);
  co_return status;
}

}  // namespace twinlog::mirror
