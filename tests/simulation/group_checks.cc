#include "tests/simulation/group_checks.h"

#include <algorithm>

#include "tests/simulation/runtime/scheduler.h"
#include "tests/simulation/switch_checks.h"

namespace twinlog::simulation {
namespace {

constexpr Duration longest_latency{100};

// Whether the link has since gone back to before this copy. It then copies the record again, unless the
// source has cleaned it away.
bool is_being_copied_again(const Model& model, const Log& log, const Entry& copy) {
  const LogName& origin = model.record(copy.id).origin;
  const Log& source = model.logs.at(origin);
  const auto place_of = [&](RecordId id) { return source.places.find(id)->second; };
  return &log != &source && source.has_had(copy.id) &&
         std::ranges::any_of(log.history, [&](const Entry& later) {
           return later.offset > copy.offset && model.record(later.id).origin == origin &&
                  source.has_had(later.id) && place_of(later.id) < place_of(copy.id);
         });
}

}  // namespace

void GroupChecks::note_read(const std::string& group, const LogName& log, Offset offset, LeaderEpoch epoch) {
  for (Offset* read_to : {&read_to_[group][log], &read_to_by_epoch_[{group, log}][epoch]})
    *read_to = std::max(*read_to, offset);
  // Committing the mirror's own offset again leaves no trace, nor does a commit that the mirror's overtakes.
  const auto placed = placements_[log].find(group);
  if (placed == placements_[log].end() ||
      (placed->second.offset != offset && placed->second.time + longest_latency < steady_now()))
    first_read_.try_emplace({group, log}, steady_now());
}

void GroupChecks::check_placement(const std::string& group, const LogName& log, const Placement& placement) {
  if (!model_->logs.contains(log)) return;
  check(group, log, placements_[log][group] = placement);
  // The first commit is overwritten, so the mirror never learns of it.
  if (!has_read_in(group, log, placement.looked)) first_read_.erase({group, log});
}

void GroupChecks::check_again(const LogName& log) {
  for (const auto& [group, placement] : placements_[log]) check(group, log, placement);
}

void GroupChecks::forget(const LogName& log) {
  placements_.erase(log);
  for (auto& [group, offsets] : read_to_) {
    for (const Entry& entry : model_->logs.at(log).history) {
      if (entry.offset < offsets[log]) read_in_deleted_[group].insert(entry.id);
    }
    offsets.erase(log);
    read_to_by_epoch_.erase({group, log});
  }
}

bool GroupChecks::has_read(const std::string& group, const LogName& log, const Entry& entry) const {
  return std::ranges::any_of(read_to_by_epoch_.at({group, log}), [&](const auto& commit) {
    const auto& [epoch, offset] = commit;
    return entry.offset < offset && (!epoch.known() || entry.epoch <= epoch);
  });
}

// Kafka has no conditional commit, so a first commit that crosses the mirror's look goes unseen.
bool GroupChecks::has_read_in(const std::string& group, const LogName& log, Instant looked) const {
  const auto first_read = first_read_.find({group, log});
  return first_read != first_read_.end() && first_read->second + longest_latency < looked;
}

bool GroupChecks::may_pass(const std::string& group, const LogName& log, RecordId id, Instant looked) const {
  if (has_read(group, id) || model_->record(id).is_given_up) return true;
  const LogName& origin = model_->record(id).origin;
  const Log& own = model_->logs.at(origin);
  if (own.find(id).empty() && id >= own.first_id) return true;  // Its own site has lost it.
  const auto has_lost_it = [&](const Link& link) {
    const Log& source = model_->logs.at(link.source);
    return link.target == log && source.find(id).size() < source.find(id, Instant{}).size();
  };
  // The site that the group comes from has lost it once, wherever it was written.
  if (model_->has_switches && log.site == "B" && std::ranges::any_of(model_->links, has_lost_it)) return true;
  if (read_in_deleted_.contains(group) && read_in_deleted_.at(group).contains(id)) return true;
  if (log != origin && own.has_lost_among_gaps()) return true;
  // Under `latest`, a group that has never read this log has no claim to what was left behind in it.
  const auto leaves_behind = [&](const Link& link) { return link.source == log && id < link.first_owed; };
  // Nor can the mirror know of its claim, if the site has lost its committed offset.
  const auto has_lost_here = [&](const auto& other) {
    return other.first.site == log.site && other.second.lost_tail != Instant{};
  };
  return (!has_read_in(group, log, looked) || std::ranges::any_of(model_->logs, has_lost_here)) &&
         std::ranges::any_of(model_->links, leaves_behind);
}

bool GroupChecks::has_read(const std::string& group, RecordId id) const {
  if (!read_to_.contains(group)) return false;
  for (const auto& [name, offset] : read_to_.at(group)) {
    const std::map<RecordId, Offset>& expired = model_->logs.at(name).expired_unseen;
    if (expired.contains(id) && expired.at(id) <= offset) return true;
    for (const Entry* entry : model_->logs.at(name).find(id, Instant{})) {
      if (has_read(group, name, *entry)) return true;
    }
  }
  return false;
}

void GroupChecks::check(const std::string& group, const LogName& log, Placement placement) {
  const Offset offset = placement.offset;
  // A site that loses records may keep committed offsets beyond them, whoever made those.
  const Instant lost = model_->logs.at(log).lost_tail;
  if (model_->has_switches && lost >= placement.time) return note_read(group, log, offset);
  // The same holds for a commit that a worker had made before the loss.
  if (!placement.is_by_command && lost >= placement.time) return;
  for (const Entry& entry : model_->logs.at(log).history) {
    if (!entry.is_present || entry.offset >= offset || may_pass(group, log, entry.id, placement.looked))
      continue;
    // An earlier leader had compacted it away or deleted it, so no reader is owed it.
    if ((model_->logs.at(log).is_compacted || lost == Instant{}) && entry.was_removed()) continue;
    // Where a crash has repeated it, the group will read the second copy.
    const Entry* last_copy = model_->logs.at(log).find(entry.id).back();
    if (last_copy->offset >= offset && last_copy->replays == entry.replays) continue;
    if (!model_->has_switches && last_copy == &entry && model_->logs.at(log).is_compacted &&
        is_being_copied_again(*model_, model_->logs.at(log), entry))
      continue;
    // What MirrorMaker 2 did not store is copied again, and the group may not pass that copy.
    const bool is_first_copy = (log.site == "B" || model_->logs.at(log).is_restored) &&
                               model_->logs.at(log).find(entry.id).front() == &entry;
    if (is_first_copy && model_->record(entry.id).may_repeat) continue;
    std::string text =
        fmt::format("skipped: group {} is placed at offset {} of {}, and has not read {} at offset {}", group,
                    offset.value, to_string(log), model_->describe(entry.id), entry.offset.value);
    if (!model_->has_switches) return fail("{}", text);
    if (!model_->logs.at(log).is_compacted)
      passed_.try_emplace({entry.id, log == model_->record(entry.id).origin}, std::move(text));
  }
}

bool GroupChecks::is_before_first_owed(const std::string& group) const {
  return std::ranges::any_of(model_->links, [&](const Link& link) {
    if (!read_to_.contains(group) || !read_to_.at(group).contains(link.source)) return false;
    const Offset read_to = read_to_.at(group).at(link.source);
    return std::ranges::none_of(model_->logs.at(link.source).history, [&](const Entry& entry) {
      return model_->owes(link, entry) && entry.offset <= read_to;
    });
  });
}

std::string GroupChecks::find_skipped() const {
  for (const auto& [passed, text] : passed_) {
    const auto [id, is_original] = passed;
    const bool is_made_up_for = is_original ? is_replayed(*model_, id) : is_rescued(*model_, id);
    const Log& own = model_->logs.at(model_->record(id).origin);
    const bool is_lost = own.has_had(id) && own.find(id).empty();
    if (!is_made_up_for && !is_lost && !model_->record(id).is_given_up) return text;
  }
  return "";
}

}  // namespace twinlog::simulation
