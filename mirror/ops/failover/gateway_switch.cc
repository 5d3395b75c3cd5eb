#include "mirror/ops/failover/gateway_switch.h"

#include "common/base/log.h"
#include "common/client/group_admin.h"
#include "common/client/retry.h"
#include "common/io/loop.h"
#include "mirror/ops/failover/gateway_era.h"
#include "mirror/ops/failover/group_handover.h"
#include "mirror/ops/status/gateway_status.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {
namespace {

constexpr Duration confirmation_pause{20};

}  // namespace

void refuse_with_gateway(const FlowContext& flow, std::string_view command, std::string_view cure) {
  if (has_gateway(flow))
    throw Error("{} has a gateway, whose clients could not follow {}; {}", flow.settings.name(), command,
                cure);
}

void GatewaySwitch::check() {
  const FlowContext& out = handover_->out;
  is_needed_ = has_gateway(out);
  if (!handover_->options.choice.is_everything())
    refuse_with_gateway(out, "--topics or --groups", "switch the whole flow");
  if (is_needed_ && current_gateway_era(out.state()).number >= GatewayEra::last)
    throw Error("a gateway follows at most {} switches; move its clients off it, and remove it",
                GatewayEra::last.value);
}

Task<std::vector<std::string>> GatewaySwitch::find_other_members() {
  FlowContext& flow = handover_->flow;
  const FlowContext& out = handover_->out;
  const SiteGroups groups = co_await find_consumers(flow.source_admin, handover_->options.choice.groups,
                                                    out.settings.groups, handover_->is_chosen);
  live_groups_ = groups.live;
  std::set<std::int32_t> served;
  for (const auto& [name, report] : out.state().gateways().reports) {
    if (!silent_.contains(name)) served.insert(report.members.begin(), report.members.end());
  }
  std::vector<std::string> others;
  for (const std::string& group : groups.live) {
    if (groups.share_groups.contains(group)) others.push_back("the share group " + group);
    const std::optional<client::GroupDescription> described =
        co_await client::describe_group(flow.source_admin, group);
    for (const client::GroupMember& member :
         described ? described->members : std::vector<client::GroupMember>{}) {
      if (!served.contains(member_checksum(member.id)))
        others.push_back(fmt::format("{} at {} in the group {}", member.client_id, member.host, group));
    }
  }
  co_return others;
}

Task<> GatewaySwitch::preview(const FlowSnapshot& snapshot, SwitchResult& result) {
  if (!is_needed_) co_return;
  const std::vector<Risk> risks = find_unplaced_copies(handover_->flow, snapshot);
  if (!risks.empty() && !handover_->options.force) throw Error("{}", risks.front().sentence());
  if (handover_->options.force) co_return;
  for (const auto& [name, rescue] : handover_->out.state().switches().rescues) {
    if (handover_->left() != Side::source || name.side != Side::source || !rescue.is_unread()) continue;
    throw Error(
        "{} has rescued records that the gateways' clients could not read on {}; first run `twinlog rescued` "
        "with --replay or --dismiss",
        to_string(name.partition), handover_->out.settings.target_alias);
  }
  const std::vector<std::string> others = co_await find_other_members();
  if (!others.empty())
    result.warnings.push_back("these consumers do not use a gateway, and must be stopped: " +
                              report::some_of(others));
}

std::set<std::string> GatewaySwitch::unconfirmed(HoldStage stage) const {
  std::set<std::string> names;
  for (const auto& [name, report] : handover_->out.state().gateways().reports) {
    if (report.confirmed != GatewayHold{id_, stage} && !silent_.contains(name)) names.insert(name);
  }
  return names;
}

Task<> GatewaySwitch::await_gateways(HoldStage stage) {
  FlowContext& out = handover_->out;
  co_await steps_->hold_gateways(GatewayHold{id_, stage});
  const Instant deadline = steady_now() + out.settings.session_timeout;
  while (!unconfirmed(stage).empty() && steady_now() < deadline) {
    co_await io::sleep_for(confirmation_pause);
    co_await out.store.follow();
  }
  steps_->require_not_taken_over();
  const std::set<std::string> late = unconfirmed(stage);
  if (late.empty()) co_return;
  silent_.insert(late.begin(), late.end());
  co_await require_fences();
}

// A gateway that has lost the flow's state may still pass writes on.
Task<> GatewaySwitch::require_fences() {
  if (!handover_->options.fences) co_return;
  const std::vector<FenceReport> fences =
      co_await preview_fences(handover_->out, handover_->left(), handover_->fenced);
  for (const FenceReport& fence : fences) {
    if (fence.gap.empty()) continue;
    throw Error(
        "the gateway {} does not respond, and {} cannot be fenced, because {}; start that gateway, or add "
        "--no-fence if it is gone for good",
        *silent_.begin(), fence.site, fence.gap);
  }
}

Task<> GatewaySwitch::announce(Instant deadline) {
  if (!is_needed_) co_return;
  FlowContext& flow = handover_->flow;
  FlowContext& out = handover_->out;
  InternalTopic on_source = reverse_state_topic_of(out);
  co_await on_source.ensure();
  co_await await_gateways(HoldStage::announced);
  for (const auto& [name, report] : out.state().gateways().reports) {
    if (!silent_.contains(name) && !report.failure.empty())
      throw Error("the gateway {} could not follow: {}", name, report.failure);
  }
  // Members that a switch before this one has left behind would keep the groups from being moved.
  const SiteGroups waiting = co_await find_consumers(flow.target_groups, handover_->options.choice.groups,
                                                     out.settings.groups, handover_->is_chosen);
  co_await await_no_consumers(flow.target_groups, waiting, deadline);
  deadline = std::min(deadline, steady_now() + member_timeout);
  for (bool has_told = false;; has_told = true) {
    const std::vector<std::string> others = co_await find_other_members();
    if (others.empty()) co_return;
    const std::string names = report::some_of(others);
    if (steady_now() > deadline)
      throw Error("these consumers on {} do not use a gateway, so stop them: {}", flow.settings.source_alias,
                  names);
    if (!has_told) log::info("waiting for these consumers to use a gateway, leave or time out: {}", names);
    co_await io::sleep_for(GatewayReport::interval / 4);
    co_await out.store.follow();
  }
}

Task<> GatewaySwitch::hold_clients() {
  co_await await_gateways(HoldStage::readers);
  co_await await_gateways(HoldStage::all);
}

Task<> GatewaySwitch::await_stable_offsets() {
  const std::vector<std::string> groups{live_groups_.begin(), live_groups_.end()};
  const auto await_one = [&](std::size_t index) {
    return client::with_retries(client::require_stable_offsets, handover_->flow.source_admin, groups[index]);
  };
  constexpr std::size_t at_once = 64;
  co_await io::for_each_index(groups.size(), at_once, await_one);
}

StepRecords GatewaySwitch::records(const FlowSnapshot& drained, EraNumber flow_era,
                                   SwitchResult& result) const {
  if (!is_needed_) return {};
  StepRecords records{{state_record::gateway_hold(GatewayHold{id_, HoldStage::all})}};
  records.add(next_gateway_era(*handover_, drained, flow_era));
  for (const std::string& name : silent_) {
    records.flow.push_back(state_record::gateway_report(name, std::nullopt));
    result.warnings.push_back(
        fmt::format("the gateway {} did not respond, so its clients were not held", name));
  }
  for (const Risk& risk : find_unplaced_copies(handover_->flow, drained))
    result.warnings.push_back(risk.sentence());
  return records;
}

std::string GatewaySwitch::next_step() const {
  const std::string& site = handover_->flow.settings.target_alias;
  return is_needed_ ? fmt::format("The gateways serve {}.", site)
                    : fmt::format("Start the consumers and producers on {}.", site);
}

}  // namespace twinlog::mirror
