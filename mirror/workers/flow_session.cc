#include "mirror/workers/flow_session.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/lanes/batch_lane.h"
#include "mirror/record_lane/record_lane.h"
#include "mirror/sync/acl_sync.h"

namespace twinlog::mirror {
namespace {

const Interval every_second = Duration{1000};
const Interval review_interval = Duration{10'000};
const Interval only_once;
// What MirrorMaker 2 would copy again if it took over after a crash.
constexpr Duration longest_report_interval{5000};
constexpr Duration drain_limit{5000};
constexpr Duration stop_limit{10'000};

void take_live_settings(FlowSettings& running, const FlowSettings& wanted) {
  running.topics.filter = wanted.topics.filter;
  running.topics.copies_heartbeats = wanted.topics.copies_heartbeats;
  running.groups = wanted.groups;
  running.topic_configs = wanted.topic_configs;
  running.defaults_from_source = wanted.defaults_from_source;
  running.start_at = wanted.start_at;
  running.skips_refused_records = wanted.skips_refused_records;
  running.emits_offset_syncs = wanted.emits_offset_syncs;
  running.offset_flush = wanted.offset_flush;
  for (const auto interval :
       {&FlowSettings::refresh_topics, &FlowSettings::sync_topic_configs, &FlowSettings::sync_topic_acls,
        &FlowSettings::refresh_groups, &FlowSettings::emit_checkpoints, &FlowSettings::sync_group_offsets,
        &FlowSettings::emit_heartbeats}) {
    running.*interval = wanted.*interval;
  }
  for (const auto factor : {&FlowSettings::topic_replicas, &FlowSettings::checkpoints_replicas,
                            &FlowSettings::heartbeats_replicas, &FlowSettings::offset_syncs_replicas,
                            &FlowSettings::offset_storage_replicas}) {
    running.*factor = wanted.*factor;
  }
}

// One step of stopping, which has no second chance and must not keep the others from theirs.
Task<> try_once(std::string failure_means, Task<bool> step) {
  try {
    co_await std::move(step);
  } catch (const Error& failure) {
    log::warning("{}: {}", failure_means, failure.what());
  }
}

Task<> stop_loop_after(Duration limit, std::string flow) {
  co_await io::sleep_for(limit);
  log::warning("{}: a site did not answer in time, so the next start recovers from the last stored progress",
               flow);
  io::Loop::current().stop();
}

}  // namespace

bool applies_in_place(const FlowSettings& running, const FlowSettings& wanted) {
  FlowSettings updated = running;
  take_live_settings(updated, wanted);
  return updated == wanted;
}

FlowSession::Copying::Copying(FlowContext& flow, Links::LaneMaker make_lane)
    : links(flow, std::move(make_lane)), topics(flow, links), groups(flow, links), reporter(flow, links) {}

FlowSession::FlowSession(FlowSettings settings, std::size_t memory_budget)
    : flow_(std::move(settings)),
      memory_budget_(memory_budget),
      report_interval_(std::min(flow_.settings.offset_flush, longest_report_interval)),
      jobs_(flow_.settings.name()),
      membership_(flow_, [this](bool active) { group_formed(active); }),
      state_topic_(state_topic_of(flow_)),
      heartbeats_topic_(flow_.target_admin, {std::string{heartbeats_topic}},
                        flow_.settings.heartbeats_replicas, "heartbeats.topic.replication.factor") {
  if (flow_.settings.enabled) {
    jobs_.repeat("take up the flow", every_second, [this] { return membership_.keep(); });
  } else {
    start_heartbeats();
  }
}

void FlowSession::update(const FlowSettings& settings) {
  take_live_settings(flow_.settings, settings);
  report_interval_ = std::min(settings.offset_flush, longest_report_interval);
  jobs_.reschedule();
}

void FlowSession::group_formed(bool active) {
  if (stopping_) return;
  if (active_ && !active) {
    start_over("its place in the workers' group has lapsed");
  } else if (!active) {
    log::info("{}: another worker is copying, so this one stands by", flow_.settings.name());
  } else if (!std::exchange(active_, true)) {
    start_heartbeats();
    io::spawn(start_copying());
  }
}

void FlowSession::start_over(std::string_view reason) {
  log::warning("{}: starts over from what the target holds, because {}", flow_.settings.name(), reason);
  io::Loop::current().stop();
}

void FlowSession::start_heartbeats() {
  jobs_.repeat(
      "create the heartbeats topic", only_once, [this] { return as_job(heartbeats_topic_.ensure()); },
      Jobs::WhenOff::runs_once);
  jobs_.repeat("emit heartbeats", flow_.settings.emit_heartbeats, [this] { return emit_heartbeat(); });
}

Task<bool> FlowSession::emit_heartbeat() {
  const Naming& naming = flow_.settings.topics.naming;
  const std::array beat{mm2::heartbeat(naming.source, naming.target, wall_now())};
  co_await heartbeats_topic_.append(beat);
  co_return true;
}

Task<bool> FlowSession::load_state() {
  state_topic_.doubt();
  co_await state_topic_.ensure();
  const bool loaded = co_await flow_.store.load();
  if (loaded) co_await flow_.mm2_positions.read();
  co_return loaded;
}

Task<> FlowSession::start_copying() {
  const Job load = [this] { return load_state(); };
  co_await jobs_.until_done("load its state", load);
  if (stopping_) co_return;

  copying_ = std::make_unique<Copying>(flow_, [this](LaneKind kind, LaneListener& listener) {
    if (kind == LaneKind::record) return make_record_lane(flow_.settings, memory_budget_, listener);
    return make_batch_lane(flow_.settings, flow_.source, flow_.target, memory_budget_, listener);
  });
  Copying& parts = *copying_;
  const FlowSettings& flow = flow_.settings;
  constexpr auto once = Jobs::WhenOff::runs_once;
  jobs_.repeat("refresh topics", flow.refresh_topics, [&] { return parts.topics.refresh(); }, once);
  jobs_.repeat("store progress", every_second, [this] { return store_and_follow(); });
  jobs_.repeat("sync topic settings", flow.sync_topic_configs, [&] { return parts.topics.sync_settings(); });
  jobs_.repeat("sync ACLs", flow.sync_topic_acls, [this] { return sync_acls(flow_); });
  jobs_.repeat("refresh groups", flow.refresh_groups, [&] { return parts.groups.refresh_groups(); }, once);
  jobs_.repeat("emit checkpoints", flow.emit_checkpoints, [&] { return parts.groups.emit_checkpoints(); });
  jobs_.repeat("sync group offsets", flow.sync_group_offsets,
               [&] { return parts.groups.commit_positions(); });
  jobs_.repeat("write mm2-offsets", report_interval_, [&] { return parts.reporter.write_positions(); });
  jobs_.repeat("write offset syncs", every_second, [&] { return parts.reporter.write_offset_syncs(); });
  jobs_.repeat("review the target", review_interval, [&] { return as_job(parts.links.review_targets()); });
  log::info("{}: running", flow.name());
}

Task<bool> FlowSession::store_and_follow() {
  try {
    const bool ordered = co_await flow_.store.follow();
    if (ordered) copying_->links.obey_resets();
  } catch (const StateLost& loss) {
    start_over(loss.what());
    co_return true;
  }
  co_await flow_.store.store();
  co_return true;
}

Task<> FlowSession::stop() {
  stopping_ = true;
  jobs_.stop();
  io::spawn(stop_loop_after(stop_limit, flow_.settings.name()));
  if (copying_) co_await finish();
  const std::string failure_means =
      flow_.settings.name() + ": cannot leave the workers' group, so the next one waits";
  co_await try_once(failure_means, as_job(membership_.leave()));
  io::Loop::current().stop();
}

Task<> FlowSession::finish() {
  const std::string name = flow_.settings.name();
  co_await copying_->links.stop_all(steady_now() + drain_limit);
  std::vector<Task<>> steps;
  steps.push_back(
      try_once(name + ": cannot store progress, so the next start recovers it", as_job(flow_.store.store())));
  steps.push_back(try_once(name + ": cannot write mm2-offsets", copying_->reporter.write_positions()));
  steps.push_back(try_once(name + ": cannot write offset syncs", copying_->reporter.write_offset_syncs()));
  co_await io::all_of(std::move(steps));
}

}  // namespace twinlog::mirror
