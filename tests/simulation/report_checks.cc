#include "tests/simulation/report_checks.h"

#include "tests/simulation/files.h"

namespace twinlog::simulation {
namespace {

constexpr Duration longest_ready_lag{30'000};
// For timers and messages, beyond the time that the docs give.
constexpr Duration allowance{5000};

// Under exactly-once a copy is committed a moment before its marker shows that.
std::vector<const Entry*> without_copy(const Model& model, const Link& link, Instant began) {
  std::vector<const Entry*> entries = model.missing(link, began);
  const Log& target = model.logs.at(link.target);
  std::erase_if(entries, [&](const Entry* entry) {
    const Instant* lost = mirror::find_in(target.lost_undecided, entry->id);
    return target.undecided.contains(entry->id) || (lost != nullptr && *lost >= began);
  });
  return entries;
}

// A record of which the target has two copies.
const Entry* find_repeat(const Model& model, const Link& link, Instant began) {
  for (const Entry& entry : model.logs.at(link.source).history) {
    if (entry.was_removed() || !model.owes(link, entry) || model.record(entry.id).may_repeat) continue;
    const auto is_held = [began](const Entry* copy) { return copy->seen < began && !copy->was_removed(); };
    if (std::ranges::count_if(model.logs.at(link.target).find(entry.id), is_held) > 1) return &entry;
  }
  return nullptr;
}

// Whether cleaning leaves no sign that the source has lost this record: it has cleaned all that took the lost
// offsets, and the target has a later value of the key, or will get one.
bool is_loss_cleaned_away(const Model& model, const Link& link, const Entry& lost, const Entry& copy) {
  const Log& source = model.logs.at(link.source);
  Offset last_lost = lost.offset;
  for (const Entry& entry : source.history) {
    if (entry.lost == lost.lost && model.logs.at(link.target).has_had(entry.id))
      last_lost = std::max(last_lost, entry.offset);
  }
  const auto replaces = [&](const Entry& entry) {
    return entry.is_present && entry.seen >= lost.lost && entry.offset <= last_lost;
  };
  const auto supersedes = [&](const Entry& entry) {
    return entry.is_present && entry.seen >= copy.seen && entry.id != copy.id &&
           model.record(entry.id).content.key == model.record(copy.id).content.key;
  };
  return source.is_compacted && source.high_watermark > last_lost &&
         std::ranges::none_of(source.history, replaces) &&
         (std::ranges::any_of(model.logs.at(link.target).history, supersedes) ||
          std::ranges::any_of(source.history, supersedes));
}

// A record that the source has lost, and the target still holds.
const Entry* find_orphan(const Model& model, const Link& link, Instant began) {
  for (const Entry& entry : model.logs.at(link.source).history) {
    if (entry.lost >= began || !model.owes(link, entry)) continue;
    for (const Entry* copy : model.logs.at(link.target).find(entry.id)) {
      if (copy->seen < began && !copy->was_removed() && !is_loss_cleaned_away(model, link, entry, *copy))
        return &entry;
    }
  }
  return nullptr;
}

void check_link_status(const World& world, const mirror::FlowStatus& status, const Link& link,
                       Instant began) {
  const Model& model = world.model;
  const std::vector<const Entry*> missing = without_copy(model, link, began);
  const auto report = std::ranges::find(status.links, link.source.partition, &mirror::LinkReport::source);
  const std::optional<std::int64_t> lag = report == status.links.end() ? status.lag() : report->lag;
  const bool is_promoted = report != status.links.end() && report->state == mirror::LinkState::promoted;
  if (is_promoted) return;
  if (lag && *lag < std::ssize(missing)) {
    fail("status gives a lag of {}, but {} lacks {} records, from {} on", *lag, to_string(link.target),
         missing.size(), model.describe(missing.front()->id));
  }
  if (status.verdict() != mirror::FlowVerdict::ready) return;
  if (!missing.empty() && began - missing.front()->seen > longest_ready_lag + allowance)
    fail("status says ready, but {} has long had no copy", model.describe(missing.front()->id));
  if (const Entry* orphan = find_orphan(model, link, began))
    fail("status says ready, but only the target has {}", model.describe(orphan->id));
}

void check_pause_status(const World& world, const mirror::FlowStatus& status, Instant began) {
  const auto& [is_paused, since] = world.pause;
  const auto& [source, target] = world.scenario.flows.front();
  if (!is_paused || since > began || status.source != source || status.target != target) return;
  for (const mirror::LinkReport& link : status.links) {
    if ((link.state == mirror::LinkState::paused) == *is_paused) continue;
    fail("status says that {} is {}, after `{}`", to_string(link.source), name(link.state),
         *is_paused ? "pause" : "resume");
  }
}

void check_verified_link(const Model& model, const Link& link, Instant began) {
  const std::vector<const Entry*> missing = without_copy(model, link, began);
  if (!missing.empty())
    fail("verify says identical, but {} has no copy", model.describe(missing.front()->id));
  if (const Entry* repeat = find_repeat(model, link, began))
    fail("verify says identical, but {} has two copies", model.describe(repeat->id));
}

}  // namespace

void check_status(const World& world, const mirror::FlowStatus& status, Instant began) {
  for (const Link& link : world.model.links) {
    if (link.source.site == status.source && link.target.site == status.target)
      check_link_status(world, status, link, began);
  }
  check_pause_status(world, status, began);
  // A coordinator that moves or restarts gives each member a new session.
  const Instant long_ago = began - worker_session_timeout - allowance;
  const auto has_run = [long_ago](const WorkerHost& worker) { return worker.has_run_since(long_ago); };
  if (status.verdict() == mirror::FlowVerdict::ready && std::ranges::none_of(world.workers, has_run) &&
      !status.links.empty() &&
      std::ranges::find(world.sites, status.target, &Site::alias)->is_calm_since(long_ago)) {
    fail("status says that {}->{} is ready, but no worker runs", status.source, status.target);
  }
}

void check_verify(const World& world, const mirror::VerifyReport& report, Instant began) {
  const Model& model = world.model;
  const mirror::Verdict verdict = verdict_on(report);
  if (verdict == mirror::Verdict::identical) {
    for (const Link& link : model.links) check_verified_link(model, link, began);
  }
  if (verdict == mirror::Verdict::different && !model.may_differ()) {
    const auto is_different = [](const mirror::VerifiedLink& link) { return link.tally.different > 0; };
    const mirror::VerifiedLink& link = *std::ranges::find_if(report.links, is_different);
    fail("verify raises a false alarm: {} of {} has a record that is {}", to_string(link.source),
         link.source_site, name(link.tally.ranges.front().kind));
  }
}

}  // namespace twinlog::simulation
