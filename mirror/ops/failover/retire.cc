#include "mirror/ops/failover/retire.h"

#include <algorithm>

#include "common/io/loop.h"
#include "mirror/ops/failover/failback_records.h"
#include "mirror/ops/failover/gateway_switch.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/switch.h"
#include "mirror/ops/status/inactive_site.h"
#include "mirror/ops/status/lost_replays.h"
#include "mirror/ops/status/stray_commits.h"
#include "mirror/ops/status/switch_risks.h"
#include "mirror/ops/status/unrescued.h"
#include "mirror/switches/retirement.h"
#include "mirror/sync/forced_failback.h"
#include "mirror/sync/stray_writes.h"

namespace twinlog::mirror {
namespace {

// Those that only this flow uses, without its state topic. Connect may share one that the file names.
std::vector<std::string> internal_topics_of(const FlowSettings& flow, Side side) {
  const Naming& naming = flow.topics.naming;
  std::vector<std::string> topics;
  if (flow.offset_syncs_on_target == (side == Side::target))
    topics.push_back(naming.offset_syncs_topic(flow.offset_syncs_on_target));
  if (side == Side::source) return topics;
  topics.insert(topics.end(), {naming.checkpoints_topic(), naming.remote_topic(heartbeats_topic)});
  if (flow.offset_storage_topic == fmt::format("mm2-offsets.{}.internal", flow.source_alias))
    topics.push_back(flow.offset_storage_topic);
  std::erase(topics, heartbeats_topic);
  return topics;
}

class Retirement {
 public:
  Retirement(FlowPair flows, const Choice& choice, const Operator& who)
      : flows_(flows),
        out_(flows.out),
        choice_(choice),
        who_(who),
        result_(Operation::retire, out_.settings) {}

  Task<SwitchResult> run() {
    const TopicTest all = data_topics(out_, Choice{}.topics);
    snapshot_ = co_await take_best_snapshot(out_, all);
    refuse_with_gateway(out_, "its retirement", "move them off it, and remove it");
    const std::optional<TopicPartition> mark = co_await find_retirement(out_);
    if (mark) {
      result_.summary = out_.settings.name() + " is retired already.";
      if (!who_.is_dry_run) co_await remove_internal_topics();
      co_return result_;
    }
    Switch steps{out_, who_, snapshot_.has_source ? Contact::both_sites : Contact::target_only,
                 snapshot_.has_source ? &flows_.back : nullptr};
    co_await steps.prepare();
    if (snapshot_.has_source) co_await refuse_after_forced_failback(out_);
    unrescued_ = co_await find_unrescued(out_, snapshot_);
    Unrescued strays = co_await find_strays_since_reversal(out_, snapshot_);
    unrescued_.merge(strays);
    lost_replays_ = co_await find_lost_replays(out_, snapshot_);
    const NameFilter all_groups = Choice{}.groups;
    if (snapshot_.has_source) {
      const SiteGroups on_target = co_await read_groups(out_.target_groups, all_groups);
      on_source_ = co_await read_groups(out_.source_admin, all_groups);
      FlowSnapshot chosen{.links = snapshot_.links};
      std::erase_if(chosen.links, [this](const LinkSnapshot& link) {
        return !choice_.topics.accepts(link.ends.source.topic);
      });
      const std::vector<Risk> readers = co_await find_stray_commits(out_, chosen, on_source_, on_target);
      if (!readers.empty()) throw Error("the group {}", readers.front().sentence());
    }
    plan();
    if (!who_.approves(report_of(result_))) co_return result_;
    result_.summary = fmt::format("Retired {}.", report::count_of(std::ssize(result_.topics), "topic"));
    const std::function<Task<>()> commit = [&] { return steps.commit(records(), result_.summary); };
    co_await steps.run(choice_.topics, result_, commit);
    if (!is_last_) co_return result_;
    co_await mark_retired(out_, marked_copy());
    co_await remove_internal_topics();
    result_.summary +=
        fmt::format(" Nothing is left of {0}, so remove {0}.enabled from the file.", out_.settings.name());
    co_return result_;
  }

 private:
  void plan() {
    const FlowSettings& flow = out_.settings;
    const TopicTest is_chosen = switched_topics(out_, choice_, Operation::retire);
    std::set<std::string> topics = snapshot_.topics();
    topics.merge(gained_topics(out_, snapshot_.target));
    is_last_ = std::ranges::all_of(topics, is_chosen);
    keeps_reverse_flow_ = std::ranges::any_of(topics, [&](const std::string& topic) {
      return !is_chosen(topic) && live_side(phase_of(out_.topics, out_.state(), topic)) == Side::target;
    });
    std::ranges::copy_if(topics, std::back_inserter(result_.topics), is_chosen);
    const auto& promoted = out_.state().commands().overrides.promoted_topics;
    const bool has_retired =
        std::ranges::any_of(promoted, [](const auto& entry) { return entry.second.is_retired; });
    if (result_.topics.empty() && !(is_last_ && has_retired))
      throw Error("no such topic of {} is failed over; run `twinlog failover` first", flow.name());
    snapshot_.require_responses();
    refuse_what_is_open(is_chosen);
    if (!snapshot_.has_source)
      result_.warnings.push_back(
          fmt::format("{0} does not respond, so any records that it alone has are given up, and its fences "
                      "and internal topics stay: {1}",
                      flow.source_alias, snapshot_.source_failure));
    result_.summary =
        fmt::format("This leaves {} on {} for good, with no failback.{}",
                    report::count_of(std::ssize(result_.topics), "topic"), flow.target_alias,
                    is_last_ ? fmt::format(" Nothing is then left of {}, so it lifts the fences, and deletes "
                                           "the internal topics and the history.",
                                           flow.name())
                             : "");
  }

  [[nodiscard]] bool has_offsets_on_source(const GroupTopic& name) const {
    const client::CommittedOffsets* offsets = find_in(on_source_.positions, name.group);
    return offsets != nullptr &&
           std::ranges::any_of(*offsets, [&](const auto& entry) { return entry.first.topic == name.topic; });
  }

  void refuse_what_is_open(const TopicTest& is_chosen) const {
    const Switches& switches = out_.state().switches();
    for (const auto& [name, rescue] : switches.rescues) {
      if (!is_last_ && !is_chosen(rescue.topic)) continue;
      if (lost_replays_.contains(name))
        throw Error(
            "the live site lacks the replay of {}; run `twinlog rescued` with --replay or --dismiss first",
            to_string(name.partition));
      if (!rescue.is_unread()) continue;
      throw Error("{} has rescued records that are unread; {} --dismiss first", to_string(name.partition),
                  rescue.is_compacted ? "write the keys that you need again, and run `twinlog rescued` with"
                                      : "run `twinlog rescued` with --replay or");
    }
    for (const LinkSnapshot& link : snapshot_.links) {
      const std::string& topic = link.ends.source.topic;
      if (snapshot_.has_source && link.on_source && is_chosen(topic) &&
          watches_for_stray_writes(out_, topic) &&
          std::min(link.lag(), count_stray_writes(out_.state(), link.ends.source, link.offsets.source_end)) >
              0)
        throw Error("{} on {} has records that were never copied; run `twinlog reverse` to rescue them first",
                    to_string(link.ends.source), out_.settings.source_alias);
      const Risk* risk = find_in(unrescued_, link.ends.source);
      if (risk != nullptr && is_chosen(topic))
        throw Error("{}. To give them up, delete {} on {}", risk->sentence(), topic,
                    out_.settings.source_alias);
    }
    for (const auto& [name, side] : switches.groups_left) {
      if (side == Side::source && is_chosen(name.topic) && has_offsets_on_source(name))
        throw Error("the group {} has its offsets on {} alone; {}", name.group, out_.settings.source_alias,
                    cure_of_group_left(out_.settings, side, name.group, {name.topic}));
    }
  }

  [[nodiscard]] StepRecords records() const {
    const State& state = out_.state();
    StepRecords records;
    std::set<std::string> on_target;
    for (const std::string& topic : result_.topics) {
      Promotion promotion = out_.topics.promotion(topic);
      promotion.is_retired = true;
      records.flow.push_back(state_record::topic_promotion(topic, promotion));
      on_target.insert({topic, out_.topics.target_topic(topic)});
    }
    for (const auto& [name, fence] : state.switches().fences) {
      if (is_last_ && fence.holds) records.flow.push_back(state_record::fence(name, {}));
    }
    if (!state.commands().is_reversed) return records;
    if (!keeps_reverse_flow_) {
      records.add(end_reverse_flow(flows_, choice_.topics, on_target, true));
      return records;
    }
    for (const std::string& name : on_target)
      records.reverse.push_back(state_record::route(name, Route{Route::Kind::by_file}));
    return records;
  }

  [[nodiscard]] TopicPartition marked_copy() const {
    const State& state = out_.state();
    for (const TopicPartition& source : state.links()) {
      const std::string& copy = state.progress(source)->position.target_topic;
      if (out_.topics.promotion(source.topic).is_retired && snapshot_.target.contains(copy)) return {copy, 0};
    }
    throw Error("{} has none of the retired topics, so its state is kept", out_.settings.target_alias);
  }

  Task<> remove_topics(client::Cluster& site, std::vector<std::string> topics) {
    const client::Outcomes outcomes = co_await client::delete_topics(site, std::move(topics));
    for (const auto& [topic, outcome] : outcomes) {
      if (outcome.error == protocol::ErrorCode::unknown_topic_or_partition) continue;
      client::throw_if_error(outcome.error, fmt::format("deleting {} on {}", topic, site.alias()));
      result_.removed.push_back(fmt::format("{} on {}", topic, site.alias()));
    }
  }

  // Workers would make the others again until they find the state gone, and their leases have run out.
  Task<> remove_internal_topics() {
    const FlowSettings& back = flows_.back.settings;
    std::vector<std::string> on_source = internal_topics_of(out_.settings, Side::source);
    if (back.is_reverse_only) {
      std::ranges::copy(internal_topics_of(back, Side::target), std::back_inserter(on_source));
      on_source.push_back(state_topic(back.source_alias));
    }
    const bool has_workers = !out_.state().holder(leader_slot).is_free();
    std::vector<std::string> state{out_.store.partition().topic};
    co_await remove_topics(out_.target_admin, std::move(state));
    if (has_workers) co_await io::sleep_for(out_.settings.session_timeout * 2 / 3);
    co_await remove_topics(out_.target_admin, internal_topics_of(out_.settings, Side::target));
    if (snapshot_.has_source) co_await remove_topics(out_.source_admin, std::move(on_source));
    result_.is_applied = true;
  }

  FlowPair flows_;
  FlowContext& out_;
  const Choice& choice_;
  const Operator& who_;
  SwitchResult result_;
  FlowSnapshot snapshot_;
  Unrescued unrescued_;
  LostReplays lost_replays_;
  SiteGroups on_source_;
  bool is_last_ = false;
  bool keeps_reverse_flow_ = false;
};

}  // namespace

Task<SwitchResult> retire(FlowPair flows, const Choice& choice, const Operator& who) {
  Retirement retirement{flows, choice, who};
  co_return co_await retirement.run();
}

}  // namespace twinlog::mirror
