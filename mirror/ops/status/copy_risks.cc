#include "mirror/ops/status/copy_risks.h"

#include "mirror/sync/stray_writes.h"

namespace twinlog::mirror {
namespace {

using report::count_of;

// Each site of a two-way topic has records of its own, which must reach the other first.
std::string two_way_recopy_cure(const std::string& topic, const std::string& site, const std::string& other) {
  return fmt::format(
      "stop the applications that write to {0} on {1}, wait until {1}->{2} has no lag, and delete {0} on {1} "
      "to have it filled from {2}",
      topic, site, other);
}

class CopyRisks {
 public:
  CopyRisks(const FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice, FlowStatus& status)
      : context_(flow),
        flow_(flow.settings),
        state_(flow.state()),
        snapshot_(snapshot),
        choice_(choice),
        status_(status) {}

  void add_all() {
    add_flow();
    for (const std::string& topic : snapshot_.topics()) add_topic(topic);
    for (std::size_t index = 0; index < snapshot_.links.size(); ++index) {
      const LinkSnapshot& link = snapshot_.links[index];
      add_motion(link, status_.links[index]);
      if (status_.links[index].state != LinkState::promoted && link.progress && link.failure.empty())
        add_history(link);
    }
    add_alike();
    if (snapshot_.has_source) add_topics_without_links();
  }

 private:
  void add(std::string_view kind, std::string name, std::string detail, std::string cure) {
    status_.risks.push_back({kind, std::move(name), std::move(detail), std::move(cure)});
  }

  // A fault that many links share makes one risk.
  void add_for_link(std::string_view kind, const LinkSnapshot& link, std::string detail, std::string cure) {
    alike_[{kind, std::move(detail), std::move(cure)}].push_back(to_string(link.ends.source));
  }

  void add_alike() {
    constexpr std::size_t most_rows = 20;
    for (const auto& [risk, names] : alike_) {
      const auto& [kind, detail, cure] = risk;
      for (const std::string& name : names.size() > most_rows ? std::vector{report::some_of(names)} : names)
        add(kind, name, detail, cure);
    }
  }

  // The passive side of two flows may well have no topics of its own.
  [[nodiscard]] bool may_lack_topics() const {
    const bool has_opposite = flow_.is_reverse_only || !flow_.opposite_topics.include().empty();
    return has_opposite && choice_.topics == Choice{}.topics;
  }

  [[nodiscard]] bool is_promoted(const std::string& topic) const {
    return context_.topics.judge(topic) == TopicVerdict::promoted;
  }

  void add_flow() {
    const bool knows_workers = std::ranges::count(status_.risks, "workers", &Risk::name) == 0;
    const bool has_work =
        status_.links.empty() || std::ranges::any_of(status_.links, [](const LinkReport& link) {
          return link.state != LinkState::promoted;
        });
    if (knows_workers && has_work &&
        (status_.workers.empty() ||
         std::ranges::count(status_.links, LinkState::no_worker, &LinkReport::state) > 0))
      add("no worker", flow_.name(), "no worker copies it",
          "start `twinlog mirror` on this file, or look in its log if it runs");
    if (!snapshot_.has_source) {
      add(Risk::not_checked, flow_.source_alias, snapshot_.source_failure,
          has_work
              ? fmt::format(
                    "bring {0} back, or if it is lost run `twinlog failover --from {0} --to {1} --force`",
                    flow_.source_alias, flow_.target_alias)
              : fmt::format(
                    "bring {0} back; `twinlog reverse --from {1} --to {0}` then rescues what only it has",
                    flow_.source_alias, flow_.target_alias));
    } else if (snapshot_.links.empty() && !may_lack_topics()) {
      add(Risk::not_checked, "topics", fmt::format("no topic on {} matches", flow_.source_alias),
          "check the file's `topics`, and the permission to describe them");
    }
    const auto is_verified_since = [&](const LinkSnapshot& link) {
      const Verification* verified = find_in(state_.reports().verifications, link.ends.source);
      return verified != nullptr && verified->entry > state_.last_damaged();
    };
    if (state_.last_damaged().known() && !std::ranges::all_of(snapshot_.links, is_verified_since)) {
      add("damaged state", state_topic(flow_.source_alias),
          fmt::format("the record at offset {} is damaged, and may have held progress or a command",
                      state_.last_damaged().value),
          "repeat any pause or failover that `twinlog status` does not show, and run `twinlog verify`");
    }
  }

  void add_topic(const std::string& topic) {
    const std::string copy = context_.topics.target_topic(topic);
    const client::TopicLayout* original = find_in(snapshot_.source, topic);
    const client::TopicLayout* layout = find_in(snapshot_.target, copy);
    if (is_promoted(topic)) return add_promoted(topic);
    if (context_.topics.is_paused(topic))
      add("paused", topic, "it is paused, so its new records have no copy", "run `twinlog resume`");
    if (layout == nullptr) {
      return add("topic not copied", topic, fmt::format("{} has no topic {}", flow_.target_alias, copy),
                 "if that lasts, the workers' log and `twinlog check --connect` have the cause");
    }
    if (layout->under_replicated > 0) {
      add("under-replicated", copy,
          fmt::format("{} on {} with a replica out of sync", count_of(layout->under_replicated, "partition"),
                      flow_.target_alias),
          fmt::format("bring the brokers of {} back", flow_.target_alias));
    }
    if (original == nullptr || original->error != protocol::ErrorCode::none ||
        layout->error != protocol::ErrorCode::none)
      return;
    const auto here = std::ssize(original->leaders);
    const auto there = std::ssize(layout->leaders);
    if (here == there) return;
    add("partitions differ", topic,
        fmt::format(
            "it has {} on {} and {} has {} on {}, so {}", count_of(here, "partition"), flow_.source_alias,
            copy, there, flow_.target_alias,
            here > there ? "some are not copied" : "after a failover keys would go to other partitions"),
        here > there ? fmt::format("add partitions to {} on {}, or grant the mirror ALTER on it", copy,
                                   flow_.target_alias)
                     : fmt::format("add partitions to {} on {}; or, if no record of the copy is needed, {}",
                                   topic, flow_.source_alias, recopy_cure(context_, copy)));
  }

  void add_promoted(const std::string& topic) {
    const Phase phase = phase_of(context_.topics, state_, topic);
    if (phase == Phase::draining && status_.under_way.empty()) {
      alike_[{"unfinished switch", "a failover or failback has stopped its links and not finished",
              "run that command again"}]
          .push_back(topic);
    } else if (phase == Phase::promoted && !context_.topics.is_overridden(topic) &&
               !context_.is_two_way(topic) && !flow_.opposite_topics.accepts(topic)) {
      alike_[{"no second copy",
              fmt::format("it is failed over, and what {} gains is not copied anywhere", flow_.target_alias),
              fmt::format("run `twinlog reverse --from {} --to {}`", flow_.target_alias, flow_.source_alias)}]
          .push_back(topic);
    }
  }

  void add_motion(const LinkSnapshot& link, const LinkReport& report) {
    if (!link.failure.empty())
      return add_for_link(Risk::not_checked, link, link.failure,
                          "run it again once the partition has a leader on both sites");
    if (report.state == LinkState::promoted) {
      const std::int64_t strays =
          link.progress
              ? std::min(link.lag(), count_stray_writes(state_, link.ends.source, link.offsets.source_end))
              : link.lag();
      if (snapshot_.has_source && strays > 0 && state_.progress(link.ends.source) != nullptr &&
          watches_for_stray_writes(context_, link.ends.source.topic)) {
        const bool was_forced = context_.topics.promotion(link.ends.source.topic).forced;
        add("stray writes", to_string(link.ends.source),
            fmt::format("{} has {} that {} lacks, written {} failover", flow_.source_alias,
                        count_of(strays, "offset"), flow_.target_alias,
                        was_forced ? "before or since the forced" : "since the"),
            fmt::format("stop any writers on {0}; `twinlog reverse --from {1} --to {0}` rescues the records",
                        flow_.source_alias, flow_.target_alias));
      }
    } else if (!snapshot_.has_source) {
      if (report.last_known_lag > 0)
        add_for_link("lag", link, "records had not been copied when the source was last seen",
                     "bring the source back; after a forced failover, a failback rescues them");
    } else if (report.state == LinkState::stalled) {
      const Stall* stall = find_in(state_.commands().stalls, link.ends.source);
      add_for_link("stalled", link, stall != nullptr ? stall->reason : report.reason,
                   "remove that cause; the link then goes on by itself");
    } else if (link.on_target && link.has_stale_progress) {
      add_for_link("topic recreated", link, "the source or the copy is not the topic that was copied",
                   "a worker copies it again from its start");
    } else if (link.on_target && !link.progress && report.lag > 0) {
      add_for_link("topic not copied", link, "its link has not started",
                   "if that lasts, the workers' log has the cause");
    } else if (report.lag > 0 && !report.waited) {
      add_for_link(Risk::not_checked, link, "the age of its lag is unknown",
                   "run it again, or grant READ on the source topic");
    } else if (report.waited > choice_.max_lag) {
      add_for_link(
          "lag", link,
          fmt::format("records have waited for more than {} s", report::Cell{choice_.max_lag}.text()),
          report.state == LinkState::held_back ? "end the open transaction"
          : flow_.throttle > 0                 ? "wait, or raise throttle.bytes.per.second"
                                               : "wait, or add workers");
    }
  }

  // A verification that compared the whole link shows that what happened before it has left no difference.
  void add_history(const LinkSnapshot& link) {
    const LinkPosition& position = link.progress->position;
    const PartitionOffsets& offsets = link.offsets;
    const std::string name = to_string(link.ends.source);
    const std::string recopy = recopy_cure(context_, link.ends.target.topic);
    const Verification* verified = find_in(state_.reports().verifications, link.ends.source);
    if (verified != nullptr && (verified->source_topic_id != position.source_topic_id ||
                                verified->target_topic_id != position.target_topic_id))
      verified = nullptr;
    const SourceOffset verified_to = verified == nullptr ? SourceOffset{} : verified->compared_to;
    const bool is_different = verified != nullptr && verified->different > 0;
    if (is_different) {
      add("verify failed", name,
          fmt::format("`twinlog verify` found {} different at {}", count_of(verified->different, "record"),
                      report::Cell{verified->time}.text()),
          "mend what it lists and run it again, or " + recopy);
    }
    if (position.tombstones_doubted.known() && (position.tombstones_doubted >= verified_to || is_different)) {
      add("lost tombstones", name,
          fmt::format("the link was behind for longer than delete.retention.ms, so the source may have "
                      "cleaned away a tombstone at offset {} or later, and its key would live on in the copy",
                      position.tombstones_doubted.value),
          "run `twinlog verify`, which names such keys, and write their tombstones to the source again");
    }
    if (!position.lost.empty() && position.lost.back().end > verified_to) {
      add("lost records", name,
          fmt::format("the source deleted offsets {}-{} before they were copied",
                      position.lost.back().first.value, position.lost.back().end.value - 1),
          "give the source a retention that outlasts an outage; this clears once `twinlog verify` has "
          "compared the link");
    }
    if (!position.skipped.empty() && position.skipped.back() >= offsets.source_start &&
        position.skipped.back() >= verified_to)
      add("skipped records", name,
          fmt::format("the target refused the record at offset {}, and it was skipped",
                      position.skipped.back().value),
          "let the target accept it, then " + recopy);
    if (position.passed_end > std::max(offsets.source_start, verified_to))
      add("skipped records", name,
          fmt::format("`twinlog reset` moved the link past offsets {}-{}", position.passed_first.value,
                      position.passed_end.value - 1),
          "if the copy has those records, run `twinlog verify`; else " + recopy);
    add_losses(link);
  }

  void add_losses(const LinkSnapshot& link) {
    const LinkPosition& position = link.progress->position;
    const PartitionOffsets& offsets = link.offsets;
    const std::string name = to_string(link.ends.source);
    const std::string& topic = link.ends.source.topic;
    // The opposite flow fills a recreated source with those records again.
    const bool both_ways = context_.is_two_way(topic);
    const bool is_refilled = both_ways && position.orphans_end <= position.earlier_topic_end;
    if (position.orphans_end > offsets.target_start && !is_refilled)
      add("source lost records", name,
          fmt::format(
              "before offset {}, the copy has records that the source has lost or was recreated without",
              position.orphans_end.value),
          both_ways ? two_way_recopy_cure(topic, flow_.source_alias, flow_.target_alias)
                    : fmt::format("`twinlog restore --topics {}` brings them back; or else {}", topic,
                                  recopy_cure(context_, link.ends.target.topic)));
    if (offsets.kept_end() < position.target)
      add("target lost records", name,
          fmt::format("the copy ends at {}, and reached {}", offsets.kept_end().value, position.target.value),
          "a worker copies them again");
    if (position.aborted_copy >= offsets.target_start)
      add("target lost records", name,
          fmt::format("{} has lost the commit of the transaction at offset {} of the copy, so only {} has "
                      "its records",
                      flow_.target_alias, position.aborted_copy.value, flow_.source_alias),
          recopy_cure(context_, link.ends.target.topic));
    if (snapshot_.has_source &&
        (offsets.source_end < position.source || link.source_divergence() < position.source))
      status_.risks.push_back(lost_originals(link.ends.source));
  }

  void add_topics_without_links() {
    const TopicTest is_data = data_topics(context_, choice_.topics);
    for (const auto& [name, layout] : snapshot_.source) {
      if (flow_.is_reverse_only) continue;
      const Naming& naming = context_.topics.naming;
      if (choice_.topics.accepts(name) && context_.topics.is_internal(name) && !naming.is_reserved(name) &&
          !naming.may_be_mirrors(name))
        status_.left_out["topics with internal names"].push_back(name);
      if (!is_data(name)) continue;
      if (context_.topics.judge(name) == TopicVerdict::filtered_out && !context_.topics.naming.is_cycle(name))
        status_.left_out["topics"].push_back(name);
      if (layout.error != protocol::ErrorCode::none && context_.topics.covers(name))
        add(Risk::not_checked, name,
            fmt::format("the source describes it with {}", protocol::name(layout.error)), "run it again");
    }
    std::ranges::move(find_deleted_topics(context_, snapshot_, is_data), std::back_inserter(status_.risks));
  }

  const FlowContext& context_;
  const FlowSettings& flow_;
  const State& state_;
  const FlowSnapshot& snapshot_;
  const Choice& choice_;
  FlowStatus& status_;
  std::map<std::tuple<std::string_view, std::string, std::string>, std::vector<std::string>> alike_;
};

}  // namespace

std::vector<Risk> find_deleted_topics(const FlowContext& flow, const FlowSnapshot& snapshot,
                                      const TopicTest& is_chosen) {
  std::vector<Risk> risks;
  for (const TopicPartition& source : flow.state().links()) {
    const std::string& copy = flow.state().progress(source)->position.target_topic;
    if (source.partition != 0 || !is_chosen(source.topic) || snapshot.source.contains(source.topic) ||
        flow.topics.judge(source.topic) != TopicVerdict::copied || !snapshot.target.contains(copy))
      continue;
    risks.push_back(
        {"topic deleted", source.topic,
         fmt::format("{} does not have it, or may not describe it, and {} still has {}",
                     flow.settings.source_alias, flow.settings.target_alias, copy),
         fmt::format("if it was deleted on purpose, delete {} too, or add it to topics.exclude; else run "
                     "`twinlog restore --topics {}`",
                     copy, source.topic)});
  }
  return risks;
}

Risk lost_originals(const TopicPartition& source) {
  return {"source lost records", to_string(source), "the source no longer has all that was copied from it",
          "a worker copies what it holds now, after those"};
}

std::string recopy_cure(const FlowContext& flow, const std::string& target_topic) {
  if (flow.is_two_way(target_topic))
    return two_way_recopy_cure(target_topic, flow.settings.target_alias, flow.settings.source_alias);
  const FlowSettings& settings = flow.settings;
  // A reverse flow's target may hold records that are not rescued yet.
  return fmt::format("{}delete {} on {} to have it copied afresh",
                     settings.is_reverse_only
                         ? fmt::format("once nothing on {} is left to rescue, ", settings.target_alias)
                         : "",
                     target_topic, settings.target_alias);
}

void add_copy_risks(const FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                    FlowStatus& status) {
  CopyRisks{flow, snapshot, choice, status}.add_all();
}

}  // namespace twinlog::mirror
