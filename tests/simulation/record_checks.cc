#include "tests/simulation/record_checks.h"

#include <algorithm>

#include "tests/simulation/runtime/scheduler.h"
#include "tests/simulation/switch_checks.h"

namespace twinlog::simulation {
namespace {

// After its target has lost copies, a link goes on from the last that is left.
void rewind_links_into(Model& model, const LogName& name) {
  const Log& target = model.logs.at(name);
  for (Link& link : model.links) {
    if (link.target != name) continue;
    const std::vector<Entry>& history = model.logs.at(link.source).history;
    for (; link.copied_to > 0; --link.copied_to) {
      const RecordId id = history[link.copied_to - 1].id;
      if (model.record(id).origin == link.source && !target.find(id).empty()) break;
    }
  }
}

void note_absences(Model& model, const LogName& name, const Reading& reading) {
  Log& log = model.logs.at(name);
  std::set<std::pair<Offset, RecordId>> present;
  for (const SeenRecord& record : reading.records) present.emplace(record.offset, record.id);
  bool has_lost = reading.high_watermark < log.high_watermark;
  for (Entry& entry : log.history) {
    if (entry.is_lost() || present.contains({entry.offset, entry.id})) continue;
    const bool was_present = std::exchange(entry.is_present, false);
    if (was_present) note_detail("{} offset {} is gone", to_string(name), entry.offset.value);
    entry.removed = std::min(entry.removed, steady_now());
    // A loss can also abort records in the middle of a log, by taking their marker.
    const bool is_cleaned =
        entry.offset < reading.start || !was_present || (log.is_compacted && !reading.may_have_lost);
    if (is_cleaned && entry.offset < reading.stable_end) continue;
    if (!reading.may_have_lost)
      fail("{} has lost the committed {}", to_string(name), model.describe(entry.id));
    entry.lost = steady_now();
    has_lost = true;
  }
  if (!has_lost) return;
  note("{} has lost its tail, and ends at {}", to_string(name), reading.high_watermark.value);
  log.lost_tail = steady_now();
  for (const RecordId id : log.undecided) log.lost_undecided[id] = steady_now();
  rewind_links_into(model, name);
}

// A broker can append copies and delete them within one step, so no reading has shown which they were.
void note_unseen_copies(Model& model, const LogName& name, Offset start) {
  Log& target = model.logs.at(name);
  for (const Link& link : model.links) {
    if (link.target != name) continue;
    const std::vector<Entry>& history = model.logs.at(link.source).history;
    std::int64_t left = start - target.high_watermark;
    for (std::size_t place = link.copied_to; place < history.size() && left > 0; ++place) {
      if (!model.owes(link, history[place]) || target.undecided.contains(history[place].id)) continue;
      target.expired_unseen.emplace(history[place].id, start);
      --left;
    }
  }
}

// The same for the log's own records, which a link may have fetched within that step.
void note_unseen_originals(Model& model, const LogName& name, Offset start) {
  Log& log = model.logs.at(name);
  for (RecordId id = model.next_id() - 1; id >= 0 && !log.has_had(id); --id) {
    if (model.record(id).origin == name) log.expired_unseen.emplace(id, start);
  }
}

void check_first_copy(const Model& model, Link& link, RecordId id, const auto& what) {
  const Log& source = model.logs.at(link.source);
  const std::size_t place = std::prev(source.places.upper_bound(id))->second;
  // A link that cannot tell where a loss began copies all that its source now has: also what `latest` left
  // behind, and what a restore has brought back from the cleaner.
  const bool was_passed = id < link.first_owed || source.history[place].was_removed();
  if (was_passed && source.lost_tail != Instant{} && (place < link.copied_to || id < link.first_owed)) return;
  if (place < link.copied_to) {
    return fail("reordered: {}, after {}", what(), model.describe(source.history[link.copied_to - 1].id));
  }
  for (; link.copied_to < place; ++link.copied_to) {
    const Entry& passed = source.history[link.copied_to];
    if (model.owes(link, passed) && !passed.was_removed())
      fail("lost: {}, without {}", what(), model.describe(passed.id));
  }
  link.copied_to = place + 1;
}

// Whether the copy landed in one go with an earlier one whose original the source had deleted by then. The
// link could not number what followed as that write had.
bool landed_after_deletion(const Model& model, const Link& link, const Entry& copy) {
  return std::ranges::any_of(model.logs.at(link.target).history, [&](const Entry& before) {
    if (before.seen != copy.seen || before.offset >= copy.offset) return false;
    const std::vector<const Entry*> originals = model.logs.at(link.source).find(before.id);
    return !originals.empty() && originals.back()->removed < copy.seen;
  });
}

void check_arrival(Model& model, const LogName& name, const SeenRecord& record, Offset start) {
  if (model.has_switches) return check_switched_arrival(model, name, record);
  const Log& log = model.logs.at(name);
  const Written& written = model.record(record.id);
  const auto what = [&] { return describe_arrival(model, name, record); };
  if (record.content != written.content) return fail("changed: {}", what());
  const bool is_repeat = !log.find(record.id).empty();
  if (name == written.origin) {
    if (is_repeat) fail("repeated: {} again", what());
    return;
  }
  Link* link = model.find_link(written.origin, name);
  if (link == nullptr) return fail("misrouted: {}", what());
  if (const Log& origin = model.logs.at(written.origin); !origin.has_had(record.id)) {
    if (!origin.expired_unseen.contains(record.id)) fail("uncommitted: {}", what());
    return;
  }
  if (record.id >= link->first_paused) return fail("copied while paused: {}", what());
  if (!is_repeat) return check_first_copy(model, *link, record.id, what);
  // Nothing shows a link an unrecorded copy that has expired, so it goes on from before that one.
  const Entry& earlier = *log.find(record.id).back();
  if (earlier.offset < start) link->repeated_expired = steady_now();
  const bool may_repeat = earlier.seen <= link->repeated_expired || link->may_repeat || written.may_repeat ||
                          landed_after_deletion(model, *link, earlier) || log.has_lost_among_gaps() ||
                          model.logs.at(written.origin).has_lost_among_gaps();
  if (!may_repeat) return fail("repeated: {} again", what());
  ++model.repeats;
}

Entry* entry_of(Log& log, const SeenRecord& record) {
  for (auto [place, end] = log.places.equal_range(record.id); place != end; ++place) {
    if (log.history[place->second].offset == record.offset) return &log.history[place->second];
  }
  return nullptr;
}

}  // namespace

std::string describe_arrival(const Model& model, const LogName& name, const SeenRecord& record) {
  return fmt::format("{} offset {} is {}", to_string(name), record.offset.value, model.describe(record.id));
}

void take_reading(Model& model, const LogName& name, const Reading& reading) {
  if (reading.is_whole) note_absences(model, name, reading);
  Log& log = model.logs.at(name);
  for (const RecordId id : log.undecided) {
    if (reading.undecided.contains(id) || std::ranges::count(reading.records, id, &SeenRecord::id) > 0)
      continue;
    if (reading.start > log.stable_end) {
      log.expired_unseen.emplace(id, reading.start);
    } else if (!reading.may_have_lost && model.record(id).origin == name) {
      log.aborted.insert(id);
    }
  }
  if (!model.has_switches && reading.start > log.high_watermark) {
    note_unseen_copies(model, name, reading.start);
    note_unseen_originals(model, name, reading.start);
  }
  for (const SeenRecord& record : reading.records) {
    Entry* known = entry_of(log, record);
    if (known == nullptr || known->is_lost()) check_arrival(model, name, record, reading.start);
    if (known == nullptr) {
      note_detail("{} offset {} is record {}, of {}{}{}{}", to_string(name), record.offset.value, record.id,
                  record.content.key, record.content.value ? "" : ", a tombstone",
                  record.rescues > 0 ? ", rescued" : "", record.replays > 0 ? ", replayed" : "");
      log.places.emplace(record.id, log.history.size());
      log.history.push_back({.id = record.id,
                             .offset = record.offset,
                             .seen = steady_now(),
                             .rescues = record.rescues,
                             .replays = record.replays,
                             .epoch = record.epoch});
    } else {
      known->is_present = true;
      known->lost = Instant::max();
      known->rescues = record.rescues;
      known->replays = record.replays;
    }
  }

  log.start = reading.start;
  log.stable_end = reading.stable_end;
  log.high_watermark = reading.high_watermark;
  log.undecided = reading.undecided;
}

}  // namespace twinlog::simulation
