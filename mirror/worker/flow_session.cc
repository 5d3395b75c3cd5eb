#include "mirror/worker/flow_session.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/switches/retirement.h"
#include "mirror/sync/internal_settings.h"

namespace twinlog::mirror {
namespace {

using GroupAccess = Membership::GroupAccess;

const Interval heartbeat_group_interval = Duration{1000};
// These two keep a handover well within two seconds.
const Interval group_interval = Duration{250};
const Interval state_interval = Duration{500};
// A gateway holds its clients while a switch waits for the workers.
const Interval gateway_state_interval = Duration{100};
constexpr Duration stop_limit{10'000};

void take_live_settings(FlowSettings& running, const FlowSettings& wanted) {
  running.topics.filter = wanted.topics.filter;
  running.topics.copies_heartbeats = wanted.topics.copies_heartbeats;
  running.groups = wanted.groups;
  running.subjects = wanted.subjects;
  running.other_targets = wanted.other_targets;
  running.opposite_topics = wanted.opposite_topics;
  running.shrink_delay = wanted.shrink_delay;
  running.keeps_target_defaults = wanted.keeps_target_defaults;
  running.topic_configs = wanted.topic_configs;
  running.defaults_from_source = wanted.defaults_from_source;
  running.start_at = wanted.start_at;
  running.skips_refused_records = wanted.skips_refused_records;
  running.throttle = wanted.throttle;
  running.emits_offset_syncs = wanted.emits_offset_syncs;
  running.offset_flush = wanted.offset_flush;
  for (const auto interval :
       {&FlowSettings::refresh_topics, &FlowSettings::sync_topic_configs, &FlowSettings::sync_topic_acls,
        &FlowSettings::refresh_groups, &FlowSettings::emit_checkpoints, &FlowSettings::sync_group_offsets,
        &FlowSettings::carry_back, &FlowSettings::sync_quotas, &FlowSettings::checkpoint_active_groups,
        &FlowSettings::emit_heartbeats}) {
    running.*interval = wanted.*interval;
  }
  for (const auto factor : {&FlowSettings::topic_replicas, &FlowSettings::checkpoints_replicas,
                            &FlowSettings::heartbeats_replicas, &FlowSettings::offset_syncs_replicas,
                            &FlowSettings::offset_storage_replicas}) {
    running.*factor = wanted.*factor;
  }
}

// MirrorMaker 2 may be copying another file's flow of this name, and is no reason to withhold heartbeats.
std::string group_of(const FlowSettings& flow) {
  return flow.enabled ? flow.group_id : flow.group_id + "-heartbeats";
}

Task<> stop_loop_after(Duration limit, std::string flow) {
  co_await io::sleep_for(limit);
  log::warning("{}: a site did not respond in time, so the next start recovers from the last stored progress",
               flow);
  io::Loop::current().stop();
}

}  // namespace

bool applies_in_place(const FlowSettings& running, const FlowSettings& wanted) {
  FlowSettings updated = running;
  take_live_settings(updated, wanted);
  return updated == wanted;
}

FlowSession::FlowSession(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses,
                         std::string& name_suffix)
    : flow_(std::move(settings)),
      memory_budget_(memory_budget),
      statuses_(&statuses),
      name_suffix_(&name_suffix),
      jobs_(flow_.settings.name()),
      membership_(flow_.settings, group_of(flow_.settings), name_suffix, [this] { return held(); }),
      state_topic_(state_topic_of(flow_)) {}

void FlowSession::start() {
  const bool copies = flow_.settings.enabled;
  jobs_.repeat("take up the flow", copies ? group_interval : heartbeat_group_interval,
               [this] { return keep_membership(); });
  if (copies) {
    tasks_.spawn(start_copying());
    return;
  }
  lone_heartbeats_.emplace(flow_).start(
      jobs_, [this](Job job) -> Job { return [this, job = std::move(job)] { return run_if_chosen(job); }; });
}

void FlowSession::update(const FlowSettings& settings) {
  take_live_settings(flow_.settings, settings);
  flow_.topics.filter = settings.topics.filter;
  flow_.topics.copies_heartbeats = settings.topics.copies_heartbeats;
  jobs_.reschedule();
  if (copying_) copying_->reschedule();
}

Slots FlowSession::held() const {
  if (copying_) return copying_->fencing().held();
  const std::optional<GroupView>& view = membership_.view();
  return view ? view->assigned : Slots{};
}

Task<bool> FlowSession::keep_membership() {
  if (!has_group_) co_return true;
  bool done = true;
  try {
    done = co_await membership_.keep();
  } catch (const Error& failure) {
    if (flow_.settings.enabled || failure.code() != protocol::ErrorCode::group_authorization_failed) throw;
    log::info("{}: without READ on the group {}, each worker emits heartbeats", flow_.settings.name(),
              group_of(flow_.settings));
    has_group_ = false;
  }
  if (membership_.access() == GroupAccess::name_taken && !stopping_) {
    log::warning(
        "{}: another worker has the name {}, so this one takes a new name; give each host a name of its own",
        flow_.settings.name(), membership_.name());
    *name_suffix_ = random_suffix();
    request_stop();
  }
  co_return done;
}

// A heartbeat too many does less harm than none, so a worker that cannot learn who is chosen emits them.
Task<bool> FlowSession::run_if_chosen(Job job) {
  const std::optional<GroupView>& view = membership_.view();
  if (!view && has_group_ && steady_now() - began_ < flow_.settings.session_timeout) co_return false;
  if (view && has_group_ && !view->assigned.contains(leader_slot)) co_return true;
  co_return co_await job();
}

Task<bool> FlowSession::load_state() {
  if (membership_.access() != GroupAccess::clear) co_return false;
  const std::optional<TopicPartition> retirement = co_await find_retirement(flow_);
  if (retirement) {
    // The state may have been deleted before this worker read the end of the reverse flow in it.
    statuses_->publish_reversed(flow_.settings.sites(), false);
    co_await mark_retired(flow_, *retirement);  // An offset that is not committed again expires.
    throw Error("{}", explain_retirement(flow_.settings));
  }
  state_topic_.doubt();
  co_await state_topic_.ensure();
  co_await repair_internal_settings(flow_);
  const bool exists = co_await flow_.store.load();
  if (exists && flow_.store.has_lost_its_start()) {
    throw Error(
        "{0} on {1} has lost its first records to retention or a deletion, so it may lack a failover or a "
        "pause. "
        "If the flow was not failed over, delete that topic, and the links go on from mm2-offsets",
        flow_.store.partition().topic, flow_.settings.target_alias);
  }
  co_return exists;
}

Task<> FlowSession::start_copying() {
  const Job load = [this] { return load_state(); };
  co_await jobs_.until_done("load its state", load);
  if (stopping_) co_return;
  copying_ = std::make_unique<Copying>(
      flow_, WorkerIdentity{membership_.name(), random_incarnation(), flow_.settings.session_timeout},
      memory_budget_, *statuses_);
  copying_->start();
  jobs_.repeat("read its state", flow_.settings.has_gateway ? gateway_state_interval : state_interval,
               [this] { return follow_state(); });
  jobs_.repeat("take or give up slots", group_interval, [this] { return follow_group(); });
  log::info("{}: running", flow_.settings.name());
}

Task<bool> FlowSession::follow_state() {
  try {
    co_await flow_.store.follow();
    post_running();
  } catch (const Error& loss) {
    if (!loss.is(ErrorKind::state_lost)) throw;
    log::warning("{}: starts over from what the target holds, because {}", flow_.settings.name(),
                 loss.what());
    io::Loop::current().stop();
  }
  co_return true;
}

void FlowSession::post_running() {
  statuses_->publish(flow_.settings.sites(), [](PublishedFlow& published) {
    published.is_running = true;
    published.target_heard = steady_now();
  });
}

Task<bool> FlowSession::follow_group() {
  if (membership_.access() == GroupAccess::barred) return as_job(copying_->fencing().release_all());
  return as_job(copying_->fencing().follow_group(membership_.view()));
}

Task<> FlowSession::stop() {
  if (std::exchange(stopping_, true)) co_return;
  const std::string name = flow_.settings.name();
  jobs_.stop();
  tasks_.spawn(stop_loop_after(stop_limit, name));
  if (copying_)
    co_await try_once(name + ": cannot store progress, so the next start recovers it",
                      as_job(copying_->stop()));
  if (has_group_)
    co_await try_once(name + ": cannot leave the workers' group, so the others wait",
                      as_job(membership_.leave()));
  io::Loop::current().stop();
}

}  // namespace twinlog::mirror
