#include "mirror/ops/failover/resume_plan.h"

#include <algorithm>

#include "mirror/ops/failover/last_copies.h"
#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/ops/status/target_contents.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

LinkSnapshot as_reverse_link(const LinkSnapshot& link, LinkProgress progress) {
  const PartitionOffsets& offsets = link.offsets;
  LinkSnapshot back{{{link.ends.target, link.ends.source}, {}, true, true}, std::move(progress)};
  back.offsets.source_topic_id = offsets.target_topic_id;
  back.offsets.source_start = SourceOffset{offsets.target_start.value};
  back.offsets.source_end = SourceOffset{offsets.target_end.value};
  back.offsets.target_topic_id = offsets.source_topic_id;
  back.offsets.target_start = TargetOffset{offsets.source_start.value};
  back.offsets.target_end = TargetOffset{offsets.source_end.value};
  back.offsets.target_leader_epoch = offsets.source_leader_epoch;
  return back;
}

class ResumePlanner {
 public:
  explicit ResumePlanner(FlowPair flows) : flows_(flows), out_(flows.out), back_(flows.back) {}

  Task<ResumePlan> run(Duration wait) {
    const TopicTest all = data_topics(back_, Choice{}.topics);
    returned_ = co_await take_snapshot(back_, all);
    returned_.require_responses();
    const TopicTest is_chosen = failed_back_topics(flows_);
    plan_.snapshot = co_await take_snapshot(out_, is_chosen);
    plan_.snapshot.require_responses();
    plan_.topics = plan_.snapshot.topics();
    std::ranges::copy_if(gained_topics(out_, plan_.snapshot.target),
                         std::inserter(plan_.topics, plan_.topics.end()), is_chosen);
    if (plan_.topics.empty()) co_return plan_;
    co_await out_.neighbours.read_target();
    co_await find_foreign_writes(out_, plan_.snapshot);
    const NameFilter followed = out_.settings.groups;
    on_source_ = co_await read_groups(out_.source_admin, followed);
    plan_.on_target = co_await read_groups(out_.target_groups, followed);
    plan_.compacted = co_await compacted_among(out_.source_admin, plan_.snapshot.topics());
    for (const LinkSnapshot& link : plan_.snapshot.links) co_await plan_copy(link);
    co_await plan_local_topics();
    co_await await_transactions(out_, plan_.to_rescue, Side::target, steady_now() + wait);
    co_await count_records_to_rescue(out_, plan_.to_rescue);
    co_return plan_;
  }

 private:
  [[nodiscard]] const TopicOverrides& ordered() const { return back_.state().commands().overrides; }

  // The file's own flow from the target goes on with such a topic, so nothing of it is rescued.
  [[nodiscard]] bool is_copied_by_file(const std::string& topic) const {
    const Promotion promotion = ordered().promotion(topic);
    return promotion.is_failback && back_.topics.filter.accepts(topic) && back_.topics.covers(topic) &&
           !back_.topics.is_routed(topic);
  }

  // Null unless it has been reversed since the failover, and still has its two topics.
  [[nodiscard]] const LinkSnapshot* find_reversed(const LinkSnapshot& link) const {
    const LinkSnapshot* back = returned_.find(link.ends.target);
    const Route* route = ordered().route(link.ends.target.topic);
    const bool is_reversed = route != nullptr
                                 ? route->failover == out_.topics.promotion(link.ends.source.topic).time
                                 : out_.state().progress(link.ends.source) == nullptr;
    return is_reversed && back != nullptr && back->progress && back->ends.target == link.ends.source
               ? back
               : nullptr;
  }

  // Where the reverse flow stands in this partition of the target, if it has copied any of that.
  [[nodiscard]] Offset copied_back_to(const TopicPartition& partition, const Uuid& topic_id) const {
    const LinkPosition* back = back_.state().position(partition);
    const Reset* reset = find_in(back_.state().commands().resets, partition);
    return std::max(back != nullptr && back->source_topic_id == topic_id ? on_wire(back->source) : Offset{0},
                    reset != nullptr && reset->source_topic_id == topic_id ? on_wire(reset->to) : Offset{0});
  }

  Task<> plan_copy(const LinkSnapshot& link) {
    const auto& [source, target, stamps] = link.ends;
    if (!link.on_target || is_copied_by_file(target.topic)) co_return;
    const bool is_compacted = plan_.compacted.contains(source.topic);
    if (const LinkSnapshot* reversed = find_reversed(link)) {
      LastCopies last = co_await find_last_copies(back_, *reversed, is_compacted);
      end_failover_ranges(last.progress.position);
      add_stayed_behind(link, last.progress);
      add_reversed(link, last.progress, on_wire(last.progress.position.source));
    } else if (link.progress) {
      const LastCopies last = co_await find_last_copies(out_, link, is_compacted);
      LinkProgress back = reverse_progress(last.progress, last.progress.position.source,
                                           out_.target_admin.id(), source.topic);
      if (!is_compacted) plan_.late_copies[source] = co_await match_late_copies(out_, link, last);
      if (!last.source_has_lost)
        back.position.left_out = producers_of(last.progress, last.progress.position.target);
      SourceOffset& first = back.position.failover_ranges.back().source;
      if (has_started_after_failover(out_, link)) {
        first = SourceOffset{link.offsets.target_start.value};
        back.position.left_out = producers_of(last.progress, link.offsets.target_start);
      } else if (auto strays = strays_in_copy(out_, link, last.progress.position.target)) {
        plan_.to_rescue.push_back(std::move(*strays));
      }
      add_reversed(link, back, on_wire(first));
    } else {
      plan_changed_link(link);
    }
  }

  // It has never started, or one of its topics is not the one that was mirrored.
  void plan_changed_link(const LinkSnapshot& link) {
    const auto& [source, target, stamps] = link.ends;
    const PartitionOffsets& offsets = link.offsets;
    const LinkPosition* before = out_.state().position(source);
    const bool is_same_copy = before != nullptr && before->target_topic_id == offsets.target_topic_id;
    const Offset first = std::max(copied_back_to(target, offsets.target_topic_id),
                                  on_wire(is_same_copy ? before->target : offsets.target_start));
    if (link.on_source && !is_same_copy) {
      LinkProgress fresh{offsets.identities()};
      fresh.position.source = offsets.source_start;
      fresh.position.target = TargetOffset{first.value};
      return add_reversed(
          link, reverse_progress(fresh, offsets.source_start, out_.target_admin.id(), source.topic), first);
    }
    add_uncopied(source.topic, target, {first, on_wire(offsets.target_end)});
    if (before == nullptr) return;
    // The link finds out for itself what has become of its source. What is rescued is no foreign write.
    LinkProgress& seed = plan_.changed[source] = *out_.state().progress(source);
    if (!is_same_copy) {
      seed = {{.source_topic_id = before->source_topic_id,
               .target_topic = target.topic,
               .target_topic_id = offsets.target_topic_id,
               .source = SourceOffset{0}}};
    }
    seed.position.source_cluster = out_.source_admin.id();
    seed.position.target = seed.position.checked = offsets.target_end;
  }

  void add_stayed_behind(const LinkSnapshot& link, const LinkProgress& back) {
    const TopicPartition& source = link.ends.source;
    RescueRanges found = rescue_ranges_on_source(out_, source, back, on_wire(link.offsets.source_start));
    found.rescue.is_compacted = plan_.compacted.contains(source.topic);
    if (auto lost = split_off_lost_by_target(out_.state(), back, found))
      plan_.to_rescue.push_back(std::move(*lost));
    for (const auto& [group, offsets] : on_source_.positions) {
      if (offsets.contains(source)) found.rescue.note_placement(group, offsets.at(source).offset);
    }
    plan_.to_rescue.push_back(std::move(found));
  }

  // What applications wrote to the copy from `first` on is rescued.
  void add_reversed(const LinkSnapshot& link, LinkProgress back, Offset first) {
    const auto& [source, target, stamps] = link.ends;
    SharedPartition mirrors{.left_out = out_.neighbours.of(source, link.offsets.identities()).siblings};
    mirrors.left_out.push_back({out_.settings.source_alias, source, {{.producers = back.position.left_out}}});
    add_uncopied(source.topic, target, {first, on_wire(link.offsets.target_end)}).counts =
        [mirrors](const records::BatchHeader& header) { return !mirrors.is_left_out(header); };
    plan_.reversed.push_back(as_reverse_link(link, std::move(back)));
  }

  RescueRanges& add_uncopied(const std::string& original, const TopicPartition& partition,
                             OffsetRange range) {
    const RescueName name{Side::target, partition,
                          out_.topics.promotion(original).time + targets_rescue_shift};
    RescueRanges& found = plan_.to_rescue.emplace_back(rescue_ranges_in(out_.state(), name, original));
    found.rescue.is_off_live_site = true;
    if (range.first < range.end) found.ranges = {range};
    for (const auto& [group, offsets] : plan_.on_target.positions) {
      if (offsets.contains(partition)) found.rescue.note_reading(group, offsets.at(partition).offset);
    }
    for (const auto& [group, offsets] : on_source_.positions) {
      if (offsets.contains({original, partition.partition})) found.rescue.note_reading(group, Offset{0});
    }
    return found;
  }

  // Applications have used these in place of the originals, and no link writes to them.
  Task<> plan_local_topics() {
    std::set<TopicPartition> copies;
    for (const LinkSnapshot& link : plan_.snapshot.links) copies.insert(link.ends.target);
    std::vector<LinkEnds> links;
    for (const std::string& topic : plan_.topics) {
      const client::TopicLayout* layout = find_in(plan_.snapshot.target, topic);
      if (layout == nullptr || is_copied_by_file(topic)) continue;
      for (const TopicPartition& partition : layout->partitions(topic)) {
        if (!copies.contains(partition))
          links.push_back({partition, {back_.topics.target_topic(topic), partition.partition}});
      }
    }
    plan_.locals =
        co_await list_link_offsets(back_, std::move(links), plan_.snapshot.target, plan_.snapshot.source);
    for (const ListedLink& link : plan_.locals) {
      if (!link.failure.empty()) throw Error(ErrorKind::retriable, "{}", link.failure);
      const TopicPartition& local = link.ends.source;
      Offset first = copied_back_to(local, link.offsets.source_topic_id);
      if (const LinkSnapshot* reversed = returned_.find(local);
          reversed != nullptr && reversed->progress && !reversed->awaits_reset) {
        const LastCopies last =
            co_await find_last_copies(back_, *reversed, plan_.compacted.contains(local.topic));
        first = on_wire(last.progress.position.source);
        plan_.local_progress[local] = last.progress;
      }
      add_uncopied(local.topic, local, {first, on_wire(link.offsets.source_end)});
    }
  }

  FlowPair flows_;
  FlowContext& out_;
  FlowContext& back_;
  FlowSnapshot returned_;  // Of the reverse flow.
  SiteGroups on_source_;
  ResumePlan plan_;
};

}  // namespace

TopicTest failed_back_topics(FlowPair flows) {
  return [flows, is_data = data_topics(flows.out, Choice{}.topics)](const std::string& topic) {
    return is_data(topic) && is_ended_by_failback(flows.out.topics.promotion(topic),
                                                  last_failback_time(flows.out.state(), flows.back.state()));
  };
}

Task<ResumePlan> plan_resume(FlowPair flows, Duration wait) {
  ResumePlanner planner{flows};
  co_return co_await planner.run(wait);
}

}  // namespace twinlog::mirror
