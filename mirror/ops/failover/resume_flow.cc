#include "mirror/ops/failover/resume_flow.h"

#include <algorithm>

#include "mirror/ops/failover/applications.h"
#include "mirror/ops/failover/drain.h"
#include "mirror/ops/failover/failback_records.h"
#include "mirror/ops/failover/force_failback.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/resume_plan.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/ops/failover/table_repair.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

class Resumption {
 public:
  Resumption(FlowPair flows, const SwitchOptions& options, const Operator& who)
      : flows_(flows),
        out_(flows.out),
        back_(flows.back),
        options_(options),
        who_(who),
        steps_(out_, who, Contact::both_sites, &back_),
        result_(Operation::failback, back_.settings),
        handover_{back_, out_, options} {}

  Task<SwitchResult> run() {
    const FlowSettings& flow = out_.settings;
    co_await steps_.prepare();
    if (!awaits_resumption(flows_))
      throw Error(ErrorKind::retriable, "{} has changed since this plan was made; run this again",
                  flow.name());
    plan_ = co_await plan_resume(flows_, who_.is_dry_run ? Duration{0} : options_.timeout);
    for (const std::string& topic : plan_.topics)
      left_.merge(topics_to_leave(flows_, topic, plan_.snapshot.target));
    if (options_.fences) handover_.fenced = left_;
    result_.fences = co_await preview_fences(out_, Side::target, handover_.fenced);
    result_.rescues = named_rescues(plan_.to_rescue);
    for (auto& [name, rescue] : result_.rescues) rescue.saved_to = rescued_topic(name.partition.topic);
    result_.summary = fmt::format(
        "{0} is live since a forced failback, and its applications can go on. This {1}rescues what only {2} "
        "has, "
        "and resumes {3}.",
        flow.source_alias, handover_.fenced.empty() ? "" : "fences " + flow.target_alias + ", ",
        flow.target_alias, flow.name());
    const std::function<Task<>()> steps = [this] { return resume(); };
    if (who_.approves(report_of(result_))) co_await steps_.run(options_.choice.topics, result_, steps);
    co_return result_;
  }

 private:
  Task<> resume() {
    co_await fence_writers(steps_, handover_);
    // Records that are rescued may have schemas that never arrived.
    co_await sync_schemas_now(back_, data_topics(back_, options_.choice.topics));
    plan_ = co_await plan_resume(flows_, options_.timeout);
    co_await save_to_rescued_topics(steps_, flows_, plan_.to_rescue, RescueMode::topic);
    co_await out_.mm2_offsets.read();
    StepRecords records;
    for (LinkSnapshot& link : plan_.reversed) {
      const TargetOffset rescued_end{link.offsets.source_end.value};
      if (plan_.compacted.contains(link.ends.target.topic)) co_await repair_table(steps_, flows_, link);
      add_messages(records.flow, state_record::seed(link.ends.target, seed_of(link, rescued_end)));
    }
    for (RescueRanges& each : plan_.to_rescue) {
      if (each.name.side == Side::source && each.rescue.is_compacted) each.rescue.end(Rescue::Ending::merged);
    }
    result_.era = steps_.next_era();
    result_.rescues = named_rescues(plan_.to_rescue);
    add_messages(records.flow, note_rescues(plan_.to_rescue));
    for (const auto& [source, seed] : plan_.changed)
      add_messages(records.flow, state_record::seed(source, seed));
    add_messages(records.flow, note_eras());
    add_messages(records.flow, take_over_offsets());
    add_messages(records.flow, copy_history());
    add_messages(records.flow,
                 lift_promotions(out_.state(), options_.choice.topics, failed_back_topics(flows_)));
    add_messages(records.reverse, pass_local_topics());
    add_messages(records.reverse, forget_forced_failback(flows_, false));
    records.add(end_reverse_flow(flows_, options_.choice.topics, {}, true));
    const std::string notes = describe_rescues(result_.rescues) + describe_pauses(out_, plan_.topics);
    result_.summary = fmt::format("{} is mirroring again.{}{}", out_.settings.name(), notes,
                                  describe_unread(result_.rescues));
    const std::string detail = fmt::format("Resumed {} after a forced failback.{}",
                                           report::count_of(std::ssize(plan_.topics), "topic"), notes);
    co_await steps_.commit(std::move(records), detail, result_.era);
  }

  [[nodiscard]] LinkProgress seed_of(const LinkSnapshot& link, TargetOffset rescued_end) const {
    const TopicPartition& source = link.ends.target;
    const LinkProgress* before = out_.state().progress(source);
    LinkProgress seed =
        resume_progress(link.progress.value(), before, TargetOffset{link.offsets.source_end.value},
                        out_.source_admin.id(), link.ends.source.topic);
    LinkPosition& position = seed.position;
    if (const std::vector<Run>* late = find_in(plan_.late_copies, source)) {
      for (const Run& run : *late) {
        seed.map.append({run});
        position.source = run.source_end();
      }
    }
    if (position.checked.known()) position.checked = rescued_end;
    position.caught_up = out_.topics.promotion(source.topic).time;
    if (before != nullptr) position.caught_up = std::min(position.caught_up, before->position.caught_up);
    position.started_under = link.offsets.target_leader_epoch;
    if (const Mm2Offset* mm2_offset = out_.mm2_offsets.find(source))
      position.adopted_entry = mm2_offset->entry;
    return seed;
  }

  static bool is_copied_under_another_name(const ListedLink& local) {
    return local.ends.target.topic != local.ends.source.topic;
  }

  // The next reverse flow would copy back what is rescued.
  [[nodiscard]] Messages pass_local_topics() const {
    Messages messages;
    for (const ListedLink& link : plan_.locals) {
      const TopicPartition& local = link.ends.source;
      const PartitionOffsets& offsets = link.offsets;
      if (!is_copied_under_another_name(link)) continue;
      if (const LinkProgress* progress = find_in(plan_.local_progress, local)) {
        // Groups may have passed copies that were aborted.
        LinkProgress seed = *progress;
        seed.position.target = std::max(seed.position.target, offsets.target_end);
        add_messages(messages, state_record::seed(local, pass_rescued(std::move(seed), offsets.source_end)));
      } else if (offsets.source_end > offsets.source_start) {
        messages.push_back(state_record::reset(
            local, {offsets.source_end, out_.target_admin.id(), offsets.source_topic_id, {}, true}));
      }
    }
    return messages;
  }

  [[nodiscard]] Messages note_eras() const {
    std::map<std::string, TopicEra> eras = eras_of(plan_.snapshot, Side::source, wall_now());
    for (const ListedLink& link : plan_.locals) {
      const auto& [topic, partition] = link.ends.source;
      if (!is_copied_under_another_name(link) || !left_.contains(topic)) continue;
      const TopicEra gained{
          .live = Side::source, .began = wall_now(), .target_topic = out_.topics.target_topic(topic)};
      std::vector<TargetOffset>& ends = eras.try_emplace(topic, gained).first->second.local_ends;
      ends.resize(static_cast<std::size_t>(partition) + 1, TargetOffset{0});
      ends.back() = TargetOffset{link.offsets.source_end.value};
    }
    Messages messages;
    for (const auto& [topic, era] : eras)
      add_messages(messages, state_record::era(out_.state().switches(), topic, result_.era, era));
    return messages;
  }

  // The groups' offsets on the target follow those on the source again, even if that lowers them.
  [[nodiscard]] Messages take_over_offsets() const {
    Journal journal{out_.state()};
    for (const auto& [group, offsets] : plan_.on_target.positions) {
      for (const auto& [partition, committed] : offsets) {
        if (left_.contains(partition.topic))
          journal.set_our_commit({group, partition}, {TargetOffset{committed.offset.value}});
      }
    }
    journal.set_source_cluster(out_.source_admin.id());
    return journal.take_notes();
  }

  [[nodiscard]] Messages copy_history() const {
    Messages messages;
    for (auto [key, event] : back_.state().switches().events) {
      if (event.operation != Operation::failback || !event.forced || !back_.settings.is_reverse_only)
        continue;
      event.era = {};
      if (!out_.state().switches().events.contains(key)) messages.push_back(state_record::event(event));
    }
    return messages;
  }

  FlowPair flows_;
  FlowContext& out_;
  FlowContext& back_;
  const SwitchOptions& options_;
  const Operator& who_;
  Switch steps_;
  SwitchResult result_;
  Handover handover_;
  ResumePlan plan_;
  std::set<std::string> left_;  // The target's topics that applications have left.
};

}  // namespace

bool awaits_resumption(FlowPair flows) {
  const State& state = flows.out.state();
  return forced_failback_time(flows.back.state()) != no_timestamp &&
         (has_promotion_before(state, last_failback_time(state, flows.back.state())) ||
          !has_promotion_before(state, Timestamp::max()));
}

Task<SwitchResult> resume_flow(FlowPair flows, const SwitchOptions& options, const Operator& who) {
  if (!options.choice.is_everything() || options.rescue == RescueMode::append)
    throw Error("{} is live since a forced failback; run this without --topics, --groups and --rescue append",
                flows.out.settings.source_alias);
  Resumption resumption{flows, options, who};
  co_return co_await resumption.run();
}

}  // namespace twinlog::mirror
