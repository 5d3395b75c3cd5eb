#include "mirror/link/links.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/link/new_producer.h"

namespace twinlog::mirror {
namespace {

// Links that fail together start together.
constexpr Duration gathering{20};

void add_delays(Delays& delays, const BatchStats& stats) {
  const Timestamp now = wall_now();
  if (stats.has_times()) delays.add({now - stats.newest, now - stats.oldest}, stats.records, now);
}

// Until the first write of a producer epoch, one of the epoch before can land unseen. If its originals have
// been cleaned away since, a group in their gap must not pass it, so the gap becomes a hole.
void allow_for_late_copies(LinkProgress& progress, const Run& run) {
  const LinkPosition& position = progress.position;
  if (position.producer.epoch <= ProducerEpoch{0} || position.producer.sequence != Sequence{0}) return;
  const SourceOffset gap =
      std::max(progress.map.last().value_or(MapEntry{}).run.source_end(), position.copied_from);
  if (run.source > gap && run.target > position.target)
    progress.map.append({{gap, position.target, 0}, true});
}

}  // namespace

Links::Links(FlowContext& flow, PipelineContext& context, StoreProgress store)
    : context_(&context),
      flow_(&flow),
      journal_(&flow_->journal()),
      store_(std::move(store)),
      pipeline_(make_pipeline(context, *this)),
      paused_(context.transaction.has_value()) {}

void Links::start() {
  tasks_.spawn(pipeline_->run());
  tasks_.spawn(start_due_links());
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
    const auto found = topics_.find(link.source().topic);
    const bool is_wanted = found != topics_.end() && link.source().partition < found->second->partitions;
    const bool hold_changed = is_wanted && link.set_on_hold(flow_->topics.is_on_hold(link.source().topic));
    if (link.set_topic(is_wanted ? found->second : nullptr) || hold_changed) restart(link);
  }
  follow_lease();
}

void Links::add_link(const TopicPartition& source) {
  if (ids_.contains(source)) return;
  if (free_ids_.empty()) {
    const LinkId id = ids_[source] = LinkId{static_cast<std::int32_t>(links_.size())};
    links_.emplace_back(id, source);
    return;
  }
  const LinkId id = ids_[source] = free_ids_.back();
  free_ids_.pop_back();
  at(id) = {id, source};
}

void Links::forget_erased_links() {
  std::erase_if(ids_, [this](const auto& entry) {
    const auto& [source, id] = entry;
    if (at(id).topic() != nullptr || at(id).phase() != Link::Phase::waiting ||
        !journal_->forget_if_erased(source))
      return false;
    free_ids_.push_back(id);
    at(id) = {id, {}};
    return true;
  });
}

void Links::follow_lease() {
  for (Link& link : links_) {
    const Generation now =
        context_->lease.slots.contains(link.slot()) ? journal_->generation(link.slot()) : Generation{};
    if (link.set_generation(now, is_held(link))) restart(link);
  }
}

void Links::apply_commands() {
  for (Link& link : links_) {
    const TopicPartition& source = link.source();
    const bool lacks_schemas = !flow_->schema_failure(source.topic).empty();
    if (link.set_on_hold(flow_->topics.is_on_hold(source.topic)) || lacks_schemas ||
        journal_->pending_reset(source) != nullptr || journal_->has_new_seed(source))
      restart(link);
  }
}

bool Links::have_applied_commands() const {
  return std::ranges::none_of(links_,
                              [](const Link& link) { return link.is_on_hold() && link.is_copying(); });
}

void Links::note_stalls() {
  const Instant now = steady_now();
  for (Link& link : links_) {
    if (link.topic() == nullptr || !link.has_slot()) continue;
    const bool is_healthy = link.check_health(now);
    const std::optional<Stall>& stall = link.stall();
    const Stall* stored = find_in(flow_->state().commands().stalls, link.source());
    const bool has_ended =
        stored != nullptr && !stall && (is_healthy || state_of(link.source()) == LinkState::promoted);
    if (has_ended || (stall && (stored == nullptr || *stored != *stall)))
      journal_->note(state_record::stall(link.source(), stall));
  }
}

void Links::interrupt(Link& link) {
  link.interrupt();
  if (link.is_copying()) pipeline_->stop(link.id());
  changed_.notify();
}

void Links::restart(Link& link) {
  link.restart();
  interrupt(link);
}

Task<> Links::until_stopped(Instant deadline) {
  const auto is_draining = [](const Link& link) { return link.is_copying() && !link.has_slot(); };
  while (std::ranges::any_of(links_, is_draining) && steady_now() < deadline)
    co_await changed_.wait_until(deadline);
}

Task<> Links::pause() {
  paused_ = true;
  for (Link& link : links_) interrupt(link);
  while (std::ranges::any_of(links_, &Link::is_copying)) co_await changed_.wait();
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
    for (Entry& link : links_) {
      if (link.is_copying() && link.has_target_lost()) pipeline_->stop(link.id());
      const std::optional<Instant> due = link.due();
      if (!due || paused_) continue;
      if (*due > now + gathering) {
        next = std::min(next, *due);
        continue;
      }
      LinkStart& start = starts.emplace_back(link.begin_start());
      start.idempotent = idempotent_;
      if (link.screen) start.new_upstream = link.screen->new_upstream();
      if (context_->transaction) start.transaction_producer = context_->transaction->producer().id;
    }
    if (!starts.empty()) tasks_.spawn(start(std::move(starts)));
    const bool notified = co_await changed_.wait_until(next);
    if (notified) co_await io::sleep_for(gathering);
  }
}

Task<> Links::start(std::vector<LinkStart> starts) {
  co_await prepare_starts(*flow_, starts, store_);
  for (LinkStart& start : starts) {
    Entry& link = at(start.id);
    if (!link.end_start(start)) continue;
    if (start.failure) wait_after(link, *start.failure);
    if (start.assignment) enter_pipeline(link, start);
  }
  changed_.notify();
}

void Links::enter_pipeline(Entry& link, LinkStart& start) {
  link.enter_pipeline(start, steady_now());
  LinkAssignment& assignment = *start.assignment;
  const LinkPosition& position = journal_->progress(link.source())->position;
  link.caught_up = std::max(link.caught_up, position.caught_up);
  // The worker that passed it may have ended before it stored its doubt.
  if (start.recovered_gap.known()) found_gap(start.id, start.recovered_gap);
  link.wrote_after.reset();
  link.source_leader = assignment.source_leader;
  link.target_leader = assignment.target_leader;
  link.screen.reset();
  if (needs_screen(*flow_, link.source(), assignment.target.topic)) {
    link.screen = std::make_shared<EchoFilter>(*flow_, link.source(), position);
    assignment.screen = [screen = link.screen] { return screen->prepare(); };
  }
  pipeline_->start(std::move(assignment));
}

void Links::copied(LinkId id, Run run) {
  Entry& link = at(id);
  if (!is_held(link) || link.has_target_lost()) return;
  LinkProgress& progress = journal_->edit_progress(link.source());
  if (run.target < progress.position.target) return note_target_lost(link, run.target);
  // Offsets that no other writer can have taken need no look.
  const bool follows_marker =
      link.wrote_after.value_or(commits_) != commits_ && run.target == progress.position.target + 1;
  if (progress.position.checked == progress.position.target &&
      (follows_marker || flow_->settings.keeps_offsets))
    progress.position.checked = run.target;
  link.wrote_after = commits_;
  if (link.topic() != nullptr && link.topic()->source_compacted) allow_for_late_copies(progress, run);
  progress.add(run);
  if (link.note_copied(run)) log::resolved(name_of(link), name_of(link) + " is copying again");
}

void Links::passed(LinkId id, SourceOffset next) {
  const Link& link = at(id);
  if (!is_held(link) || link.has_target_lost() || next <= journal_->progress(link.source())->position.source)
    return;
  journal_->edit_progress(link.source()).position.source = next;
}

void Links::epoch_began(LinkId id, EpochStart start) {
  const Link& link = at(id);
  if (!is_held(link)) return;
  // Each fetch tells of its first epoch, which is seldom news.
  const std::vector<EpochStart>& known = journal_->progress(link.source())->position.source_epochs;
  if (known.empty() || start.epoch > known.back().epoch)
    journal_->edit_progress(link.source()).note_epoch(start);
}

void Links::read(LinkId id, SourceOffset from, Timestamp max_timestamp) {
  const Link& link = at(id);
  if (!is_held(link) || max_timestamp == no_timestamp) return;
  const ReadRange known = journal_->progress(link.source())->position.read;
  if (max_timestamp > known.max_timestamp || from < known.first)
    journal_->edit_progress(link.source()).note_read({from, max_timestamp});
}

void Links::read_transaction(LinkId id, Timestamp time) {
  constexpr Duration precision{5000};
  const Link& link = at(id);
  if (is_held(link) && time > journal_->progress(link.source())->position.last_transaction + precision)
    journal_->edit_progress(link.source()).position.last_transaction = time;
}

void Links::left_out(LinkId id, SourceOffset last) {
  const Link& link = at(id);
  if (is_held(link) && !journal_->progress(link.source())->position.left_out.empty())
    journal_->edit_progress(link.source()).position.last_left_out = last;
}

void Links::note_caught_up(const TopicPartition& source, Timestamp time) {
  constexpr int stores_in_a_retention = 16;
  Entry& link = at(source);
  link.caught_up = std::max(link.caught_up, time);
  if (!link.is_copying() || !is_held(link) || !link.topic()->source_compacted) return;
  if (time - journal_->progress(source)->position.caught_up >
      link.topic()->tombstones_last / stores_in_a_retention)
    journal_->edit_progress(source).position.caught_up = time;
}

// The cleaner keeps a tombstone for delete.retention.ms, so it can only have been missed if it is that old.
void Links::found_gap(LinkId id, SourceOffset first) {
  const Entry& link = at(id);
  if (!is_held(link) || link.topic() == nullptr || !link.topic()->source_compacted ||
      wall_now() - link.caught_up <= link.topic()->tombstones_last ||
      (!link.has_fetched && !journal_->progress(link.source())->map.last()))
    return;
  journal_->edit_progress(link.source()).position.tombstones_doubted = first;
  log::trouble(
      name_of(link) + " tombstones",
      fmt::format("{} has been behind for longer than the source's delete.retention.ms, so tombstones from "
                  "offset {} on may have been cleaned away before they were copied; `twinlog verify` names "
                  "the keys that live on in the copy",
                  name_of(link), first.value),
      std::to_string(epoch_ms(link.caught_up)));
}

void Links::fetched(LinkId id, const BatchStats& stats) {
  Entry& link = at(id);
  link.has_fetched = true;
  add_delays(link.traffic.age, stats);
}

void Links::acknowledged(LinkId id, const BatchStats& stats) {
  LinkTraffic& traffic = at(id).traffic;
  traffic.records += stats.records;
  traffic.bytes += stats.bytes;
  traffic.last_copied = stats.newest;
  add_delays(traffic.latency, stats);
}

void Links::stopped(LinkId id, LinkStop stop) {
  Link& link = at(id);
  link.leave_pipeline();
  changed_.notify();
  if (!is_held(link)) return;
  if (!context_->transaction) {
    journal_->edit_progress(link.source()).position.resolved = stop.resolved && !link.has_target_lost();
  } else if (!stop.resolved) {
    mark_transaction_abortable(link, stop.reason);
  }
  const Link::StopFacts facts{journal_->progress(link.source())->position.producer,
                              flow_->settings.skips_refused_records, context_->transaction.has_value()};
  switch (link.react(stop, facts, steady_now())) {
    case Link::Reaction::start_again: return;
    case Link::Reaction::wait: return wait_after(link, stop);
    case Link::Reaction::drop_idempotence:
      report_no_idempotence(flow_->settings, stop.reason);
      idempotent_ = false;
      return;
    case Link::Reaction::skip_record:
      LinkProgress& progress = journal_->edit_progress(link.source());
      progress.skip(stop.offset);
      log::warning("{}: skipped the record at offset {}, as errors.tolerance=all allows ({} so far): {}",
                   name_of(link), stop.offset.value, progress.position.skipped_count, stop.reason);
  }
}

void Links::mark_transaction_abortable(const Link& link, std::string_view reason) {
  if (!context_->transaction) return;
  context_->transaction->mark_abortable(fmt::format("{}: {}", to_string(link.source()), reason));
  context_->needs_committer.notify();
}

void Links::wait_after(Link& link, const LinkStop& stop) {
  if (!link.wait_after(stop, steady_now()))
    return log::debug("{} starts again: {}", name_of(link), stop.reason);
  const std::string place = stop.offset.known() ? fmt::format(" at offset {}", stop.offset.value) : "";
  log::trouble(name_of(link), fmt::format("{} is stalled{}: {}", name_of(link), place, stop.reason));
}

std::vector<TopicPartition> Links::held() const {
  std::vector<TopicPartition> sources;
  for (const Link& link : links_) {
    if (link.topic() != nullptr && journal_->generation(link.slot()).known())
      sources.push_back(link.source());
  }
  return sources;
}

std::vector<TopicPartition> Links::assigned() const {
  std::vector<TopicPartition> sources;
  for (const Link& link : links_) {
    const bool is_ours =
        journal_->generation(link.slot()).known() || context_->lease.unclaimed.contains(link.slot());
    if (link.topic() != nullptr && is_ours) sources.push_back(link.source());
  }
  return sources;
}

std::size_t Links::wanted_count() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(links_, [](const Link& link) { return link.topic() != nullptr; }));
}

LinkState Links::state_of(const TopicPartition& source) const {
  const Link& link = at(source);
  if (flow_->topics.promotion(source.topic).stage != Promotion::Stage::lifted) return LinkState::promoted;
  return link.state();
}

Task<> Links::follow_leaders(bool on_target) {
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const auto& [name, topic] : topics_) names.push_back(on_target ? topic->target : name);
  if (names.empty()) co_return;
  const Instant asked = steady_now();
  client::Cluster& site = on_target ? flow_->target : flow_->source;
  const client::TopicLayouts layouts = co_await site.describe(names);
  for (Entry& link : links_) {
    if (!link.is_copying() || link.topic() == nullptr || link.started() > asked) continue;
    const client::TopicLayout* layout =
        find_in(layouts, on_target ? link.topic()->target : link.source().topic);
    const auto index = static_cast<std::size_t>(link.source().partition);
    if (layout == nullptr || index >= layout->leaders.size()) continue;
    const bool has_new_epoch =
        on_target && is_held(link) &&
        layout->epochs.at(index) > journal_->progress(link.source())->position.target_epoch;
    if (!has_new_epoch && layout->leaders[index] == (on_target ? link.target_leader : link.source_leader))
      continue;
    log::debug("{} starts again: its partition on {} has another leader or leader epoch", name_of(link),
               site.alias());
    interrupt(link);
  }
}

void Links::review_target(const TopicPartition& source, TargetOffset start, TargetOffset end,
                          TargetOffset copied_to, Instant asked) {
  Entry& link = at(source);
  // A link that has restarted meanwhile may have another target topic.
  if (!link.is_copying() || !is_held(link) || link.started() > asked) return;
  if (end < copied_to) note_target_lost(link, end);
  const OffsetMap& map = journal_->progress(source)->map;
  if (std::exchange(link.target_start, start) != start && map.first_chunk() < map.end_chunk())
    journal_->edit_progress(source).map.trim(start);
}

void Links::note_target_lost(Link& link, TargetOffset from) {
  link.note_target_lost(from);
  mark_transaction_abortable(link, "the target has lost records");
  changed_.notify();
}

}  // namespace twinlog::mirror
