#include "mirror/ops/failover/restore.h"

#include <algorithm>

#include "mirror/ops/failover/failback.h"
#include "mirror/ops/failover/failover.h"
#include "mirror/ops/failover/gateway_switch.h"
#include "mirror/ops/status/chosen_flows.h"
#include "mirror/state/phase.h"
#include "mirror/sync/forced_failback.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

// Whether the copy has records from before all that the source holds, or that the source has lost.
bool has_more_than_source(const LinkSnapshot& link, const LinkSnapshot* on_both) {
  if (link.offsets.target_end == link.offsets.target_start) return false;
  if (on_both == nullptr || !on_both->progress) return true;
  if (on_both->progress->position.orphans_end > link.offsets.target_start) return true;
  return on_both->progress->translate(on_both->offsets.source_start).offset > link.offsets.target_start;
}

// A retention that has emptied the source would do so again.
Task<> warn_of_short_retention(FlowContext& out, std::set<std::string> topics, SwitchResult& plan) {
  const std::vector<std::string> originals{topics.begin(), topics.end()};
  std::vector<std::string> copies;
  copies.reserve(originals.size());
  for (const std::string& topic : originals) copies.push_back(out.topics.target_topic(topic));
  const auto on_source = co_await client::describe_configs(out.source_admin, originals);
  const auto on_target = co_await client::describe_configs(out.target_admin, copies);
  for (const std::string& topic : originals) {
    for (const char* key : {"retention.ms", "retention.bytes"}) {
      const std::int64_t here = number_in(on_source.at(topic).configs, key).value_or(-1);
      const std::int64_t there =
          number_in(on_target.at(out.topics.target_topic(topic)).configs, key).value_or(here);
      if (here >= 0 && (there < 0 || here < there))
        plan.warnings.push_back(
            fmt::format("{} has {}={} on {}, which is less than its copy has; raise it, or "
                        "the restored records are deleted again",
                        topic, key, here, out.settings.source_alias));
    }
  }
}

}  // namespace

Task<SwitchResult> restore(FlowPair flows, SwitchOptions options, const Operator& who) {
  FlowContext& out = flows.out;
  const FlowSettings& flow = out.settings;
  const TopicTest is_chosen = data_topics(out, options.choice.topics);
  const FlowSnapshot copies = co_await take_snapshot(out, is_chosen, Contact::target_only);
  refuse_with_gateway(out, "a restore", "move them off it, and remove it");
  const FlowSnapshot both = co_await take_snapshot(out, is_chosen);
  co_await refuse_after_forced_failback(out);
  copies.require_responses();
  both.require_responses();
  SwitchResult plan{Operation::failback, flows.back.settings};
  std::set<std::string> topics;
  for (const LinkSnapshot& link : copies.links) {
    if (has_more_than_source(link, both.find(link.ends.source))) topics.insert(link.ends.source.topic);
  }
  // After a kill, the source may be filled already.
  for (const std::string& topic : copies.topics()) {
    if (out.topics.promotion(topic).is_restoring) topics.insert(topic);
  }
  if (topics.empty())
    throw Error("{} has no record of such a topic that {} lacks, so there is nothing to restore",
                flow.target_alias, flow.source_alias);

  std::set<std::string> emptied;
  std::set<std::string> deleted;
  for (const std::string& topic : topics) {
    const bool is_promoted = live_side(phase_of(out.topics, out.state(), topic)) == Side::target;
    if (is_promoted && !out.topics.promotion(topic).is_restoring)
      throw Error("{} is failed over; run `twinlog failback`, and then this again if {} still lacks records",
                  topic, flow.source_alias);
    if (!is_promoted) (both.source.contains(topic) ? emptied : deleted).insert(topic);
    if (!flow.topics.transforms.empty() && out.topics.transforms_records(topic))
      plan.warnings.push_back(
          fmt::format("{} comes back as the transforms left it on {}", topic, flow.target_alias));
  }
  for (const LinkSnapshot& link : copies.links) {
    const PartitionOffsets& offsets = link.offsets;
    if (topics.contains(link.ends.source.topic))
      plan.returning.push_back({link.ends.target, link.ends.source.topic, on_wire(offsets.target_start),
                                offsets.target_end - offsets.target_start});
  }
  co_await warn_of_short_retention(out, emptied, plan);
  plan.summary = fmt::format(
      "This waits for the writers on {0}, copies what {0} holds now to {1} and deletes it, fills {2} on {0} "
      "from {1}, "
      "and moves the groups to the new offsets.",
      flow.source_alias, flow.target_alias, report::count_of(std::ssize(topics), "topic"));
  if (!who.approves(report_of(plan))) co_return plan;

  const bool was_fenced = std::ranges::any_of(topics, [&](const std::string& topic) {
    return out.state().switches().is_fenced(Side::target, out.topics.target_topic(topic));
  });
  const Operator agreed{who.user, who.host};
  options.refills = true;
  options.choice.topics = exactly(emptied);
  if (!emptied.empty()) co_await fail_over(out, options, agreed);
  options.fences = false;
  options.force = true;
  options.choice.topics = exactly(deleted);
  if (!deleted.empty()) co_await fail_over(out, options, agreed);
  options.force = false;
  options.fences = was_fenced;
  options.choice.topics = exactly(topics);
  SwitchResult result = co_await fail_back(flows, options, agreed);
  result.warn(plan.warnings);
  co_return result;
}

}  // namespace twinlog::mirror
