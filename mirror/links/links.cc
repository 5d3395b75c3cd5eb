#include "mirror/links/links.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/lanes/batch_lane.h"

namespace twinlog::mirror {
namespace {

constexpr Duration longest_wait{1000};
constexpr Duration longest_stalled_wait{4000};
// Links that fail together start together.
constexpr Duration gathering{20};
// Writes that land late explain a wrong sequence for a while. After that, nothing will.
constexpr Duration out_of_order_patience{5000};

void add_delays(Delays& delays, const Load& load) {
  const Timestamp now = wall_now();
  if (load.has_times()) delays.add({now - load.newest, now - load.oldest}, load.records, now);
}

}  // namespace

Links::Links(LaneContext& context, StoreLedgers store)
    : context_(&context),
      flow_(context.flow),
      journal_(&flow_->journal()),
      store_(std::move(store)),
      lane_(make_batch_lane(context, *this)),
      paused_(context.transaction.has_value()) {
  io::spawn(start_due_links());
}

void Links::set_topics(const std::vector<MirroredTopic>& topics) {
  std::map<std::string, std::shared_ptr<const MirroredTopic>> wanted;
  for (const MirroredTopic& topic : topics) {
    const auto known = topics_.find(topic.source);
    const bool same = known != topics_.end() && *known->second == topic;
    wanted[topic.source] = same ? known->second : std::make_shared<MirroredTopic>(topic);
    for (std::int32_t partition = 0; !same && partition < topic.partitions; ++partition)
      add_link({topic.source, partition});
  }
  if (wanted == topics_) return forget_erased_links();
  topics_ = std::move(wanted);

  for (Link& link : links_) {
    const auto found = topics_.find(link.source.topic);
    const bool is_wanted = found != topics_.end() && link.source.partition < found->second->partitions;
    if (is_wanted) link.is_on_hold = flow_->settings.topics.is_on_hold(link.source.topic);
    const auto before = std::exchange(link.topic, is_wanted ? found->second : nullptr);
    if (before == link.topic) continue;
    if (before && link.topic) {
      MirroredTopic grown = *before;
      grown.partitions = link.topic->partitions;
      if (grown == *link.topic) continue;
    }
    restart(link);
  }
  follow_tenure();
}

void Links::add_link(const TopicPartition& source) {
  if (ids_.contains(source)) return;
  if (free_ids_.empty()) {
    free_ids_.emplace_back(static_cast<std::int32_t>(links_.size()));
    links_.emplace_back();
  }
  const LinkId id = ids_[source] = free_ids_.back();
  free_ids_.pop_back();
  at(id) = {.id = id, .source = source, .slot = slot_of(source)};
}

void Links::forget_erased_links() {
  for (Link& link : links_) {
    if (link.topic || link.source.topic.empty() || link.phase != Phase::waiting ||
        !journal_->forget_if_erased(link.source))
      continue;
    ids_.erase(link.source);
    free_ids_.push_back(link.id);
    link = {.id = link.id, .slot = link.slot};
  }
}

void Links::follow_tenure() {
  for (Link& link : links_) {
    const Generation now =
        flow_->tenure.slots.contains(link.slot) ? journal_->generation(link.slot) : Generation{};
    if (std::exchange(link.generation, now) == now) continue;
    if (!is_held(link)) link.target_lost_from.reset();
    link.retry = link.out_of_order = {};
    link.stuck_at.reset();
    link.awaited_end.reset();
    restart(link);
  }
}

void Links::obey_orders() {
  for (Link& link : links_) {
    const bool was_on_hold =
        std::exchange(link.is_on_hold, flow_->settings.topics.is_on_hold(link.source.topic));
    if (was_on_hold != link.is_on_hold || journal_->pending_reset(link.source) != nullptr ||
        journal_->has_new_seed(link.source))
      restart(link);
  }
}

bool Links::have_obeyed() const {
  return std::ranges::none_of(
      links_, [](const Link& link) { return link.is_on_hold && link.phase == Phase::copying; });
}

void Links::note_stalls() {
  constexpr Duration sign_of_health{2000};
  const Instant now = steady_now();
  for (Link& link : links_) {
    if (!link.topic || !link.generation.known()) continue;
    const bool is_healthy = link.phase == Phase::copying && now - link.started > sign_of_health;
    if (is_healthy) link.stall.reset();
    const std::optional<Stall>& stall = link.stall ? link.stall : link.standstill;
    const Stall* stored = find_in(flow_->state().orders().stalls, link.source);
    const bool has_ended = stored != nullptr && !stall && is_healthy;
    if (has_ended || (stall && (stored == nullptr || *stored != *stall)))
      journal_->note(order::stall(link.source, stall));
  }
}

void Links::set_standstill(const TopicPartition& source, std::optional<Stall> stall) {
  at(source).standstill = std::move(stall);
}

void Links::interrupt(Link& link) {
  link.outdated = link.phase == Phase::starting;
  if (link.phase == Phase::copying) lane_->stop(link.id);
  changed_.notify();
}

void Links::restart(Link& link) {
  link.due = {};
  link.obstacle.reset();
  interrupt(link);
}

Task<> Links::until_handed_in(Instant deadline) {
  const auto is_draining = [](const Link& link) {
    return link.phase == Phase::copying && !link.generation.known();
  };
  while (std::ranges::any_of(links_, is_draining) && steady_now() < deadline)
    co_await changed_.wait_until(deadline);
}

Task<> Links::pause() {
  paused_ = true;
  for (Link& link : links_) interrupt(link);
  while (std::ranges::count(links_, Phase::copying, &Link::phase) > 0) co_await changed_.wait();
}

void Links::resume() {
  paused_ = false;
  changed_.notify();
}

Task<> Links::start_due_links() {
  while (true) {
    const Instant now = steady_now();
    Instant next = Instant::max();
    std::vector<LinkStart> starts;
    for (Link& link : links_) {
      if (link.phase == Phase::copying && link.target_lost_from) lane_->stop(link.id);
      if (link.phase != Phase::waiting || !link.topic || !link.generation.known() || link.is_on_hold ||
          paused_)
        continue;
      if (link.due > now + gathering) {
        next = std::min(next, link.due);
        continue;
      }
      link.phase = Phase::starting;
      link.outdated = false;
      starts.push_back({link.id, *link.topic, link.source.partition, idempotent_, link.needs_new_epoch,
                        link.stuck_at, link.awaited_end, link.target_lost_from, link.obstacle,
                        &link.outdated});
      if (link.screen) starts.back().new_upstream = link.screen->new_upstream();
      if (context_->transaction) starts.back().transaction_producer = context_->transaction->producer().id;
    }
    if (!starts.empty()) io::spawn(start(std::move(starts)));
    const bool notified = co_await changed_.wait_until(next);
    if (notified) co_await io::sleep_for(gathering);
  }
}

Task<> Links::start(std::vector<LinkStart> starts) {
  co_await prepare_starts(*flow_, starts, store_);
  for (LinkStart& start : starts) {
    Link& link = at(start.id);
    link.phase = Phase::waiting;
    if (link.outdated) continue;
    link.awaited_end = start.awaited_end;
    if (start.failure) wait_after(link, *start.failure);
    if (!start.order) continue;
    link.awaited_end.reset();
    link.stuck_at.reset();
    link.target_lost_from.reset();
    link.obstacle = std::move(start.obstacle);
    link.tries_obstacle = !start.order->until;
    enter_lane(link, std::move(*start.order));
  }
  changed_.notify();
}

void Links::enter_lane(Link& link, LinkOrder order) {
  const Progress& progress = journal_->ledger(link.source)->progress;
  link.phase = Phase::copying;
  link.started = steady_now();
  link.copies_in = link.generation;
  link.needs_new_epoch = false;
  link.caught_up = std::max(link.caught_up, progress.caught_up);
  link.wrote_after.reset();
  link.source_leader = order.source_leader;
  link.target_leader = order.target_leader;
  link.screen.reset();
  if (could_echo(flow_->settings, link.source, order.target.topic)) {
    link.screen = std::make_shared<EchoScreen>(*flow_, link.source, progress);
    order.screen = [screen = link.screen] { return screen->prepare(); };
  }
  lane_->start(std::move(order));
}

void Links::copied(LinkId id, Run run) {
  Link& link = at(id);
  if (!is_held(link) || link.target_lost_from) return;
  Ledger& ledger = journal_->edit_ledger(link.source);
  if (run.target < ledger.progress.target) {
    note_target_lost(link, run.target);
    return;
  }
  // Offsets that no other writer can have taken need no look.
  const bool follows_marker =
      link.wrote_after.value_or(commits_) != commits_ && run.target == ledger.progress.target + 1;
  if (ledger.progress.checked == ledger.progress.target && (follows_marker || flow_->settings.keeps_offsets))
    ledger.progress.checked = run.target;
  link.wrote_after = commits_;
  ledger.add(run);
  link.last_fault.clear();
  if (link.obstacle && run.source_end() > link.obstacle->stop().offset) link.obstacle.reset();
  if (link.retry.is_failing() && !link.obstacle) {
    link.retry.succeeded();
    link.out_of_order.succeeded();
    link.stall.reset();
    log::resolved(name_of(link), name_of(link) + " is copying again");
  }
}

void Links::passed(LinkId id, SourceOffset next) {
  const Link& link = at(id);
  if (!is_held(link) || link.target_lost_from || next <= journal_->ledger(link.source)->progress.source)
    return;
  journal_->edit_ledger(link.source).progress.source = next;
}

void Links::epoch_began(LinkId id, EpochStart start) {
  const Link& link = at(id);
  if (!is_held(link)) return;
  // Each fetch tells of its first epoch, which is seldom news.
  const std::vector<EpochStart>& known = journal_->ledger(link.source)->progress.source_epochs;
  if (known.empty() || start.epoch > known.back().epoch) journal_->edit_ledger(link.source).note_epoch(start);
}

void Links::note_caught_up(const TopicPartition& source, Timestamp time) {
  constexpr int stores_in_a_retention = 16;
  Link& link = at(source);
  link.caught_up = std::max(link.caught_up, time);
  if (link.phase != Phase::copying || !is_held(link) || !link.topic->source_compacted) return;
  if (time - journal_->ledger(source)->progress.caught_up >
      link.topic->tombstones_last / stores_in_a_retention)
    journal_->edit_ledger(source).progress.caught_up = time;
}

// The cleaner keeps a tombstone for delete.retention.ms, so it can only have been missed if it is that old.
void Links::found_gap(LinkId id, SourceOffset first) {
  const Link& link = at(id);
  if (!is_held(link) || !link.topic || !link.topic->source_compacted ||
      wall_now() - link.caught_up <= link.topic->tombstones_last ||
      !journal_->ledger(link.source)->map.last())
    return;
  journal_->edit_ledger(link.source).progress.tombstones_doubted = first;
  log::trouble(
      name_of(link) + " tombstones",
      fmt::format("{} has been behind for longer than the source's delete.retention.ms, so tombstones from "
                  "offset {} on may have been cleaned away before they were copied; `twinlog verify` names "
                  "the keys that live on in the copy",
                  name_of(link), first.value),
      std::to_string(epoch_ms(link.caught_up)));
}

void Links::fetched(LinkId id, const Load& load) { add_delays(at(id).traffic.age, load); }

void Links::acknowledged(LinkId id, const Load& load) {
  LinkTraffic& traffic = at(id).traffic;
  traffic.records += load.records;
  traffic.bytes += load.bytes;
  traffic.last_copied = load.newest;
  add_delays(traffic.latency, load);
}

void Links::stopped(LinkId id, LinkStop stop) {
  Link& link = at(id);
  link.phase = Phase::waiting;
  link.due = {};
  changed_.notify();
  if (!is_held(link)) return;
  if (link.obstacle && link.tries_obstacle && stop.cause != StopCause::refused)
    link.obstacle->give_try_back();
  if (!context_->transaction) {
    journal_->edit_ledger(link.source).progress.settled = stop.settled && !link.target_lost_from;
  } else if (!stop.settled) {
    spoil_transaction(link, stop.reason);
  }
  // A quiet link has no copied record to show that its last fault is over.
  if (steady_now() - link.started > Retry::patience * 2) link.retry.succeeded();
  if (stop.cause != StopCause::requested && !adapt(link, stop)) wait_after(link, stop);
}

bool Links::adapt(Link& link, const LinkStop& stop) {
  if (stop.cause == StopCause::no_idempotence &&
      journal_->ledger(link.source)->progress.producer.id.known()) {
    report_no_idempotence(flow_->settings, stop.reason);
    idempotent_ = false;
    return true;
  }
  if (stop.cause == StopCause::refused && flow_->settings.skips_refused_records && !link.target_lost_from) {
    Ledger& ledger = journal_->edit_ledger(link.source);
    ledger.skip(stop.offset);
    log::warning("{}: skipped the record at offset {}, as errors.tolerance=all allows ({} so far): {}",
                 name_of(link), stop.offset.value, ledger.progress.skipped_count, stop.reason);
    link.needs_new_epoch = true;
    return true;
  }
  if (stop.cause == StopCause::refused && context_->transaction &&
      (!link.obstacle || link.obstacle->stop().offset != stop.offset)) {
    // One more try, for which the target's settings are known.
    link.obstacle.emplace(stop);
    return true;
  }
  if (stop.cause == StopCause::out_of_order) {
    const records::ProducerStamp stamp = journal_->ledger(link.source)->progress.producer;
    if (std::exchange(link.refused_stamp, stamp) != stamp) link.out_of_order = {};
    link.out_of_order.failed(steady_now(), longest_wait);
    if (link.out_of_order.has_lasted(out_of_order_patience, steady_now())) link.stuck_at = stamp;
  }
  return false;
}

void Links::spoil_transaction(const Link& link, std::string_view reason) {
  if (!context_->transaction) return;
  context_->transaction->spoil(fmt::format("{}: {}", to_string(link.source), reason));
  context_->needs_committer.notify();
}

void Links::wait_after(Link& link, const LinkStop& stop) {
  const Instant now = steady_now();
  const bool passes = stop.cause == StopCause::transient || stop.cause == StopCause::out_of_order;
  link.last_fault = stop.reason;
  if (stop.site_is_down) link.retry.excuse(now);
  link.due = now + link.retry.failed(now, passes ? longest_wait : longest_stalled_wait);
  if (stop.site_is_down || (passes && !link.retry.has_lasted(Retry::patience, now))) {
    log::debug("{} starts again: {}", name_of(link), stop.reason);
    return;
  }
  link.stall = {stop.reason, stop.offset, stop.cause == StopCause::refused};
  const std::string place = stop.offset.known() ? fmt::format(" at offset {}", stop.offset.value) : "";
  log::trouble(name_of(link), fmt::format("{} is stalled{}: {}", name_of(link), place, stop.reason));
}

std::vector<TopicPartition> Links::held() const {
  std::vector<TopicPartition> sources;
  for (const Link& link : links_) {
    if (link.topic && journal_->generation(link.slot).known()) sources.push_back(link.source);
  }
  return sources;
}

std::vector<TopicPartition> Links::assigned() const {
  std::vector<TopicPartition> sources;
  for (const Link& link : links_) {
    const bool is_ours =
        journal_->generation(link.slot).known() || flow_->tenure.unclaimed.contains(link.slot);
    if (link.topic && is_ours) sources.push_back(link.source);
  }
  return sources;
}

std::size_t Links::wanted_count() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(links_, [](const Link& link) { return link.topic != nullptr; }));
}

LinkState Links::state_of(const TopicPartition& source) const {
  const Link& link = at(source);
  if (flow_->settings.topics.promotion(source.topic).stage != Promotion::Stage::lifted)
    return LinkState::promoted;
  if (link.is_on_hold) return LinkState::paused;
  if (link.stall || link.standstill) return LinkState::stalled;
  return link.phase == Phase::copying ? LinkState::copying : LinkState::starting;
}

Task<> Links::follow_leaders() {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  for (const auto& [name, topic] : topics_) {
    sources.push_back(name);
    targets.push_back(topic->target);
  }
  if (sources.empty()) co_return;
  const Instant asked = steady_now();
  const client::TopicLayouts on_source = co_await flow_->source.describe(sources);
  const client::TopicLayouts on_target = co_await flow_->target.describe(targets);
  const auto has_moved = [](const client::TopicLayouts& site, const TopicPartition& partition,
                            BrokerId leader) {
    const client::TopicLayout* layout = find_in(site, partition.topic);
    const auto index = static_cast<std::size_t>(partition.partition);
    return layout != nullptr && index < layout->leaders.size() && layout->leaders[index] != leader;
  };
  for (Link& link : links_) {
    if (link.phase != Phase::copying || !link.topic || link.started > asked) continue;
    if (has_moved(on_source, link.source, link.source_leader) ||
        has_moved(on_target, {link.topic->target, link.source.partition}, link.target_leader)) {
      log::debug("{} starts again: a partition has another leader", name_of(link));
      interrupt(link);
    }
  }
}

void Links::review_target(const TopicPartition& source, TargetOffset start, TargetOffset end,
                          TargetOffset copied_to, Instant asked) {
  Link& link = at(source);
  // A link that has restarted meanwhile may have another target topic.
  if (link.phase != Phase::copying || !is_held(link) || link.started > asked) return;
  if (end < copied_to) note_target_lost(link, end);
  const OffsetMap& map = journal_->ledger(source)->map;
  if (std::exchange(link.target_start, start) != start && map.first_chunk() < map.end_chunk())
    journal_->edit_ledger(source).map.trim(start);
}

void Links::note_target_lost(Link& link, TargetOffset from) {
  link.target_lost_from = std::min(from, link.target_lost_from.value_or(from));
  spoil_transaction(link, "the target has lost records");
  changed_.notify();
}

}  // namespace twinlog::mirror
