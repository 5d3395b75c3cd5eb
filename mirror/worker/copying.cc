#include "mirror/worker/copying.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/access/quota_sync.h"
#include "mirror/sync/buffer_advice.h"
#include "mirror/sync/first_start.h"
#include "mirror/sync/internal_settings.h"
#include "mirror/sync/stray_writes.h"

namespace twinlog::mirror {
namespace {

const Interval at_once = Duration{0};
const Interval every_second = Duration{1000};
constexpr std::size_t many_links = 2000;
constexpr Duration long_lag_interval{5000};
const Interval review_interval = Duration{10'000};
const Interval trim_interval = Duration{5000};
const Interval only_once;
constexpr auto runs_once = Jobs::WhenOff::runs_once;
// What MirrorMaker 2 would copy again if it took over after a crash.
constexpr Duration longest_report_interval{5000};
constexpr Duration longest_cleanup_interval{60'000};

}  // namespace

Copying::Pace Copying::Pace::of(std::size_t links) {
  if (links <= many_links) return {Duration{2000}, every_second, Duration{5000}, Duration{5000}, Duration{0}};
  return {long_lag_interval, Duration{10'000}, Duration{60'000}, Duration{15'000}, long_lag_interval};
}

Copying::Copying(FlowContext& flow, WorkerIdentity self, std::size_t memory_budget, StatusRegistry& statuses)
    : flow_(&flow),
      statuses_(&statuses),
      pipeline_context_(flow, flow.topics, memory_budget),
      links_(flow, pipeline_context_, [this] { return store_link_progress(); }),
      fencing_(flow, pipeline_context_, links_, std::move(self),
               {.store = [this] { return store_link_progress(); },
                .before_release = [this] { return report_last_progress(); },
                .on_become_leader =
                    [this] {
                      groups_.become_leader();
                      jobs_.reschedule();
                    },
                .on_new_commands =
                    [this, &statuses] {
                      statuses.publish_reversed(flow_->settings.sites(),
                                                flow_->state().commands().is_reversed);
                      jobs_.reschedule();
                    }}),
      topics_(flow, links_),
      groups_(flow, links_.lease()),
      acls_(flow),
      schemas_(flow),
      reporter_(flow, links_),
      lag_(flow, links_),
      stalls_(flow.store, pipeline_context_, links_, lag_),
      target_(flow, links_),
      cleanup_(flow, links_, groups_),
      switches_(flow),
      verdict_(flow.settings, links_.lease(), statuses),
      heartbeats_(flow),
      pace_(Pace::of(0)),
      jobs_(flow.settings.name()),
      commits_(flow.settings.name()) {}

void Copying::start() {
  links_.start();
  if (pipeline_context_.transaction) {
    Committer& committer = committer_.emplace(*flow_, pipeline_context_, links_, fencing_.transactional_id());
    commits_.repeat("commit", at_once, [&committer] { return committer.step(); });
  }
  reschedule();
  schedule_own_links();
  schedule_leader_jobs();
}

void Copying::reschedule() {
  report_interval_ = std::min(flow_->settings.offset_flush, longest_report_interval);
  group_sync_interval_ =
      flow_->settings.sync_group_offsets ? flow_->settings.sync_group_offsets : flow_->settings.carry_back;
  cleanup_interval_ =
      std::min(flow_->settings.refresh_topics.value_or(longest_cleanup_interval), longest_cleanup_interval);
  verdict_.start_over();
  jobs_.reschedule();
}

void Copying::schedule_own_links() {
  const FlowSettings& flow = flow_->settings;
  jobs_.repeat("share the throttle", every_second, [this] { return share_throttle(); });
  jobs_.repeat("refresh topics", flow.refresh_topics, [this] { return topics_.refresh(); }, runs_once);
  jobs_.repeat("sync topic settings", flow.sync_topic_configs, [this] { return topics_.sync_settings(); });
  jobs_.repeat("store progress", every_second, [this] { return store_progress(); });
  jobs_.repeat("acknowledge commands", review_interval, [this] { return acknowledge_commands(); });
  jobs_.repeat("log its history", every_second, [this] { return switches_.log_events(); });
  jobs_.repeat("write mm2-offsets", report_interval_, [this] { return reporter_.write_mm2_offsets(); });
  jobs_.repeat("write offset syncs", pace_.offset_syncs, [this] { return reporter_.write_offset_syncs(); });
  jobs_.repeat("review the target", pace_.target_review, [this] { return target_.list_offsets(); });
  jobs_.repeat("look for foreign writes", pace_.lag, [this] { return target_.check_writers(); });
  jobs_.repeat("follow the source's leaders", pace_.leaders,
               [this] { return as_job(links_.follow_leaders(false)); });
  jobs_.repeat("follow the target's leaders", pace_.leaders,
               [this] { return as_job(links_.follow_leaders(true)); });
  jobs_.repeat("work out its verdict", every_second, [this] { return verdict_.look(); });
  jobs_.repeat("measure lag", pace_.lag, [this] { return measure_lag(); });
  jobs_.repeat("publish its status", every_second, [this] { return keep_status_fresh(); });
  jobs_.repeat("measure the sites' distance", only_once, [this] { return warn_of_buffers(); }, runs_once);
}

void Copying::schedule_leader_jobs() {
  const FlowSettings& flow = flow_->settings;
  heartbeats_.start(jobs_, [this](Job job) { return if_leader(std::move(job)); });
  jobs_.repeat("end a switch", every_second, if_leader([this] { return switches_.end_abandoned_switch(); }));
  jobs_.repeat("fence its source", review_interval,
               if_leader([this] { return switches_.keep_fences(Side::source); }));
  jobs_.repeat("fence its target", review_interval,
               if_leader([this] { return switches_.keep_fences(Side::target); }));
  jobs_.repeat("watch promoted topics", review_interval,
               if_leader([this] { return warn_of_stray_writes(*flow_); }));
  jobs_.repeat("note where it first started", every_second,
               if_leader([this] { return note_first_start(*flow_); }));
  jobs_.repeat("keep its state safe", review_interval,
               if_leader([this] { return as_job(repair_internal_settings(*flow_)); }));
  jobs_.repeat("look after its state", every_second, if_leader([this] { return report_state_damage(); }));
  jobs_.repeat("remove old state", cleanup_interval_, if_leader([this] { return cleanup_.run(); }));
  jobs_.repeat("trim repartition topics", trim_interval, if_leader([this] { return topics_.trim_purged(); }));
  jobs_.repeat("sync ACLs", every_second, if_leader([this] { return acls_.run(groups_.group_count()); }));
  jobs_.repeat("sync quotas", flow.sync_quotas, if_leader([this] { return as_job(sync_quotas(*flow_)); }));
  jobs_.repeat("sync schemas", flow.sync_schemas, if_leader([this] { return schemas_.run_and_log(); }));
  jobs_.repeat("refresh groups", flow.refresh_groups, if_leader([this] { return groups_.refresh_groups(); }),
               runs_once);
  jobs_.repeat("emit checkpoints", flow.emit_checkpoints,
               if_leader([this] { return groups_.emit_checkpoints(); }));
  jobs_.repeat("emit checkpoints", flow.checkpoint_active_groups,
               if_leader([this] { return groups_.emit_active_checkpoints(); }));
  jobs_.repeat("sync group offsets", group_sync_interval_,
               if_leader([this] { return groups_.commit_offsets(); }));
}

Job Copying::if_leader(Job job) {
  return [this, job = std::move(job)] { return run_if_leader(job); };
}

Task<bool> Copying::run_if_leader(Job job) {
  if (!pipeline_context_.lease.slots.contains(leader_slot)) co_return true;
  if (!pipeline_context_.lease.holds(steady_now())) co_return false;
  co_return co_await job();
}

Task<> Copying::store_link_progress() {
  if (committer_) co_return co_await committer_->store();
  co_await flow_->store.store_link_progress();
  co_await flow_->store.follow();
}

Task<bool> Copying::store_progress() {
  if (!committer_) co_await flow_->store.store_link_progress();
  links_.note_stalls();
  if (topics_.has_listed()) lag_.note_lag();  // Before that it has no links, and would report no lag.
  co_await flow_->store.store_notes();
  co_return true;
}

Task<bool> Copying::report_state_damage() {
  const State& state = flow_->state();
  const std::string& topic = flow_->store.partition().topic;
  if (std::exchange(foreign_reported_, state.last_foreign()) != state.last_foreign()) {
    log::trouble(topic + " foreign",
                 fmt::format("{}: passes over records in {} that Twinlog did not write, such as the one at "
                             "offset {}; deny others WRITE on it",
                             flow_->settings.name(), topic, state.last_foreign().value),
                 "foreign");
  }
  if (std::exchange(damage_reported_, state.last_damaged()) < state.last_damaged()) {
    log::warning(
        "{}: passes over the damaged record at offset {} of {}; check the result with `twinlog status` and "
        "`twinlog verify`",
        flow_->settings.name(), state.last_damaged().value, topic);
  }
  co_await flow_->store.rewrite_overwritten();
  co_return true;
}

Task<bool> Copying::acknowledge_commands() {
  const Offset obeyed = fencing_.commands_applied();
  if (obeyed == commands_acknowledged_) co_return true;
  if (!links_.have_applied_commands() || groups_.is_committing()) co_return false;
  // A switch allows for late copies, and must not hold its clients for this long.
  const auto is_paused = [this](const TopicPartition& link) { return flow_->topics.is_paused(link.topic); };
  if (steady_now() < fencing_.earlier_leases_end() && std::ranges::any_of(links_.held(), is_paused))
    co_return false;
  if (!fencing_.held().empty()) co_await store_link_progress();
  flow_->journal().note(
      state_record::acknowledgement(fencing_.self().name, {fencing_.self().incarnation, obeyed}));
  co_await flow_->store.store_notes();
  commands_acknowledged_ = obeyed;
  co_return true;
}

// Workers do not talk to each other, so each takes the part of the rate that it has of the links.
Task<bool> Copying::share_throttle() {
  const std::int64_t whole = flow_->settings.throttle;
  const auto all = static_cast<std::int64_t>(links_.wanted_count());
  const std::int64_t own = whole == 0 ? 0 : std::ssize(links_.held());
  // A worker that has no link yet may get all of them before this runs again.
  pipeline_context_.throttle.set_rate(
      own == 0 || own == all ? whole : std::max<std::int64_t>(whole / all * own, 1), steady_now());
  co_return true;
}

Task<> Copying::report_last_progress() {
  const std::string name = flow_->settings.name();
  std::vector<Task<>> steps;
  steps.push_back(try_once(name + ": cannot write mm2-offsets", reporter_.write_mm2_offsets()));
  steps.push_back(try_once(name + ": cannot write offset syncs", reporter_.write_offset_syncs()));
  co_await io::all_of(std::move(steps));
}

Task<bool> Copying::warn_of_buffers() {
  for (const SiteRole role : {SiteRole::source, SiteRole::target}) {
    client::Cluster& site = role == SiteRole::source ? flow_->source_admin : flow_->target_admin;
    const auto advice = co_await advise_on_buffers(flow_->settings, site, role);
    const std::string name = flow_->settings.name();
    if (advice)
      log::trouble(fmt::format("{} buffers of {}", name, site.alias()), fmt::format("{}: {}", name, *advice),
                   "small");
  }
  co_return true;
}

Task<bool> Copying::measure_lag() {
  co_await lag_.measure();
  stalls_.look(steady_now());
  post_status();
  co_return true;
}

// Goes on while the source does not respond.
Task<bool> Copying::keep_status_fresh() {
  if (steady_now() < post_due_) co_return true;
  stalls_.look(steady_now());
  post_status();
  co_return true;
}

void Copying::post_status() {
  auto links = std::make_shared<std::vector<LinkStatus>>(lag_.statuses());
  pace_ = Pace::of(links->size());
  post_due_ = steady_now() + pace_.between_posts;
  post_sample(*links);
  const auto& drills = flow_->state().commands().drills;
  const bool emits = pipeline_context_.lease.slots.contains(leader_slot) && flow_->settings.emit_checkpoints;
  statuses_->publish(flow_->settings.sites(), [&](PublishedFlow& published) {
    published.links = std::move(links);
    published.checkpoint_latency = groups_.checkpoint_latency();
    published.checkpointed = emits ? std::optional{groups_.checkpointed()} : std::nullopt;
    if (!drills.empty()) published.last_drill = drills.rbegin()->second;
  });
}

void Copying::post_sample(const std::vector<LinkStatus>& own) {
  // Workers store a round of lag every 5 s, or as seldom as they measure.
  const Duration longest_silence = Duration{20'000} + (2 * pace_.between_posts);
  if (!meter_.is_due(steady_now())) return;
  MeteredLinks links = metered_links(*flow_, own, wall_now() - longest_silence);
  statuses_->add_sample(flow_->settings.sites(), meter_.sample(std::move(links), steady_now(), wall_now()));
}

Task<> Copying::stop() {
  jobs_.stop();
  return fencing_.retire();
}

}  // namespace twinlog::mirror
