#include "mirror/links/links.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

constexpr Duration longest_wait{1000};
constexpr Duration longest_stalled_wait{4000};
// Links that fail together start together.
constexpr Duration gathering{20};
// Writes that are not yet visible explain a wrong sequence for a while. After that, nothing will.
constexpr Duration out_of_order_patience{5000};

}  // namespace

Links::Links(FlowContext& flow, LaneMaker make_lane) : flow_(&flow), make_lane_(std::move(make_lane)) {
  io::spawn(start_due_links());
}

void Links::set_topics(const std::vector<MirroredTopic>& topics) {
  std::map<std::string, std::shared_ptr<const MirroredTopic>> wanted;
  for (const MirroredTopic& topic : topics) {
    const auto known = topics_.find(topic.source);
    const bool same = known != topics_.end() && *known->second == topic;
    wanted[topic.source] = same ? known->second : std::make_shared<MirroredTopic>(topic);
    for (std::int32_t partition = 0; !same && partition < topic.partitions; ++partition) {
      const LinkId id{static_cast<std::int32_t>(links_.size())};
      if (ids_.try_emplace({topic.source, partition}, id).second) {
        links_.push_back({.id = id, .source = {topic.source, partition}, .lane = flow_->settings.lane});
      }
    }
  }
  has_topics_ = true;
  if (wanted == topics_) return;
  topics_ = std::move(wanted);

  for (Link& link : links_) {
    const auto found = topics_.find(link.source.topic);
    const bool is_wanted = found != topics_.end() && link.source.partition < found->second->partitions;
    const auto before = std::exchange(link.topic, is_wanted ? found->second : nullptr);
    if (before == link.topic) continue;
    if (before && link.topic) {
      MirroredTopic grown = *before;
      grown.partitions = link.topic->partitions;
      if (grown == *link.topic) continue;
    }
    link.trusted = false;
    restart(link);
  }
}

void Links::obey_resets() {
  for (Link& link : links_) {
    if (flow_->state().pending_reset(link.source) != nullptr) restart(link);
  }
}

void Links::restart(Link& link) {
  link.due = {};
  link.outdated = link.phase == Phase::starting;
  if (link.phase == Phase::copying) lane_of(link).stop(link.id);
  changed_.notify();
}

Task<> Links::stop_all(Instant deadline) {
  stopping_ = true;
  for (Link& link : links_) restart(link);
  const auto is_copying = [](const Link& link) { return link.phase == Phase::copying; };
  while (std::ranges::any_of(links_, is_copying) && steady_now() < deadline)
    co_await changed_.wait_until(deadline);
}

Task<> Links::start_due_links() {
  while (!stopping_) {
    const Instant now = steady_now();
    Instant next = Instant::max();
    std::vector<LinkStart> starts;
    for (Link& link : links_) {
      if (link.phase == Phase::copying && link.target_lost_from) lane_of(link).stop(link.id);
      if (link.phase != Phase::waiting || !link.topic) continue;
      if (link.due > now + gathering) {
        next = std::min(next, link.due);
        continue;
      }
      link.phase = Phase::starting;
      link.outdated = false;
      starts.push_back({link.id, *link.topic, link.source.partition, link.lane, idempotent_,
                        link.needs_new_epoch, link.target_lost_from});
    }
    if (!starts.empty()) io::spawn(start(std::move(starts)));
    const bool notified = co_await changed_.wait_until(next);
    if (notified) co_await io::sleep_for(gathering);
  }
}

Task<> Links::start(std::vector<LinkStart> starts) {
  co_await prepare_starts(*flow_, starts);
  for (LinkStart& start : starts) {
    Link& link = at(start.id);
    link.phase = Phase::waiting;
    link.target_lost_from = start.target_lost_from;
    if (start.failure) wait_after(link, *start.failure);
    if (!start.order || link.outdated || stopping_) continue;
    try {
      Lane& lane = lane_of(link);
      link.phase = Phase::copying;
      link.started = steady_now();
      link.trusted = true;
      link.needs_new_epoch = false;
      lane.start(std::move(*start.order));
    } catch (const Error& failure) {
      link.phase = Phase::waiting;
      wait_after(link, {.cause = StopCause::blocked, .reason = failure.what()});
    }
  }
  changed_.notify();
}

Lane& Links::lane_of(const Link& link) {
  std::unique_ptr<Lane>& lane = lanes_[link.lane];
  if (!lane) lane = make_lane_(link.lane, *this);
  return *lane;
}

void Links::copied(LinkId id, Run run) {
  Link& link = at(id);
  if (link.target_lost_from) return;
  Ledger& ledger = flow_->state().edit_ledger(link.source);
  if (run.target < ledger.progress.target) {
    note_target_lost(link, run.target);
    return;
  }
  ledger.add(run);
  if (link.retry.is_failing()) {
    link.retry.succeeded();
    link.out_of_order.succeeded();
    log::resolved(name_of(link), name_of(link) + " is copying again");
  }
}

void Links::passed(LinkId id, SourceOffset next) {
  const Link& link = at(id);
  if (link.target_lost_from || next <= flow_->state().ledger(link.source)->progress.source) return;
  flow_->state().edit_ledger(link.source).progress.source = next;
}

void Links::epoch_began(LinkId id, EpochStart start) {
  flow_->state().edit_ledger(at(id).source).note_epoch(start);
}

void Links::stopped(LinkId id, LinkStop stop) {
  Link& link = at(id);
  link.phase = Phase::waiting;
  link.due = {};
  changed_.notify();
  flow_->state().edit_ledger(link.source).progress.settled = stop.settled && !link.target_lost_from;
  // A quiet link has no copied record to show that its last fault is over.
  if (steady_now() - link.started > Retry::patience * 2) link.retry.succeeded();
  if (stop.cause != StopCause::requested && !adapt(link, stop)) wait_after(link, stop);
}

bool Links::adapt(Link& link, const LinkStop& stop) {
  if (stop.cause == StopCause::old_format && link.lane != LaneKind::record) {
    log::info("{}: {}, so it moves to the record lane", name_of(link), stop.reason);
    link.lane = LaneKind::record;
    return true;
  }
  if (stop.cause == StopCause::no_idempotence &&
      flow_->state().ledger(link.source)->progress.producer.id.known()) {
    report_no_idempotence(flow_->settings, stop.reason);
    idempotent_ = false;
    return true;
  }
  if (stop.cause == StopCause::refused && flow_->settings.skips_refused_records && !link.target_lost_from) {
    log::warning("{}: skipped the record at offset {}, as errors.tolerance=all allows ({} so far): {}",
                 name_of(link), stop.offset.value, ++skipped_, stop.reason);
    passed(link.id, stop.offset + 1);
    link.needs_new_epoch = true;
    return true;
  }
  if (stop.cause == StopCause::out_of_order) {
    link.out_of_order.failed(steady_now(), longest_wait);
    link.needs_new_epoch = link.out_of_order.has_lasted(out_of_order_patience, steady_now());
  }
  return false;
}

void Links::wait_after(Link& link, const LinkStop& stop) {
  const Instant now = steady_now();
  const bool passes = stop.cause == StopCause::transient || stop.cause == StopCause::out_of_order;
  if (stop.site_is_down) link.retry.excuse(now);
  link.due = now + link.retry.failed(now, passes ? longest_wait : longest_stalled_wait);
  if (stop.site_is_down || (passes && !link.retry.has_lasted(Retry::patience, now))) {
    log::debug("{} starts again: {}", name_of(link), stop.reason);
    return;
  }
  const std::string place = stop.offset.known() ? fmt::format(" at offset {}", stop.offset.value) : "";
  log::trouble(name_of(link), fmt::format("{} is stalled{}: {}", name_of(link), place, stop.reason));
}

bool Links::have_started() const {
  const auto was_tried = [](const Link& link) {
    return !link.topic || link.trusted || link.retry.is_failing();
  };
  return has_topics_ && std::ranges::all_of(links_, was_tried);
}

const Ledger* Links::trusted_ledger(const TopicPartition& source) const {
  const auto found = ids_.find(source);
  if (found == ids_.end() || !links_[static_cast<std::size_t>(found->second.value)].trusted) return nullptr;
  return flow_->state().ledger(source);
}

void Links::for_each_trusted(const std::function<void(const TopicPartition&, const Ledger&)>& visit) const {
  for (const Link& link : links_) {
    if (link.trusted) visit(link.source, *flow_->state().ledger(link.source));
  }
}

Task<> Links::review_targets() {
  struct Reviewed {
    LinkId id;
    TopicPartition target;
    TargetOffset copied_to;
  };
  std::vector<Reviewed> reviewed;
  std::vector<TopicPartition> targets;
  for (const Link& link : links_) {
    if (link.phase != Phase::copying) continue;
    const Progress& progress = flow_->state().ledger(link.source)->progress;
    targets.push_back({progress.target_topic, link.source.partition});
    reviewed.push_back({link.id, targets.back(), progress.target});
  }
  const Instant asked = steady_now();
  const auto starts = co_await client::list_offsets(flow_->target, targets, protocol::earliest_timestamp);
  const auto ends = co_await client::list_offsets(flow_->target, targets, protocol::latest_timestamp);
  for (const auto& [id, target, copied_to] : reviewed) {
    Link& link = at(id);
    // A link that has restarted meanwhile may have another target topic.
    if (link.phase != Phase::copying || link.started > asked) continue;
    const TargetOffset start{starts.at(target).offset.value};
    const TargetOffset end{ends.at(target).offset.value};
    if (end.known() && end < copied_to) note_target_lost(link, end);
    const OffsetMap& map = flow_->state().ledger(link.source)->map;
    if (start.known() && map.first_chunk() < map.end_chunk())
      flow_->state().edit_ledger(link.source).map.trim(start);
  }
}

void Links::note_target_lost(Link& link, TargetOffset from) {
  link.target_lost_from = std::min(from, link.target_lost_from.value_or(from));
  link.trusted = false;
  changed_.notify();
}

}  // namespace twinlog::mirror
