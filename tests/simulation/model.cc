#include "tests/simulation/model.h"

#include <fmt/format.h>

namespace twinlog::simulation {
namespace {

const Entry* last_of_key(const Model& model, const Log& log, const std::string& key) {
  const Entry* last = nullptr;
  for (const Entry& entry : log.history) {
    if (entry.is_present && model.record(entry.id).content.key == key) last = &entry;
  }
  return last;
}

bool is_last_of_its_key(const Model& model, const Log& log, RecordId id) {
  const Entry* last = last_of_key(model, log, model.record(id).content.key);
  return last != nullptr && last->id == id;
}

}  // namespace

std::vector<const Entry*> Log::find(RecordId id, Instant time) const {
  std::vector<const Entry*> found;
  for (auto [place, end] = places.equal_range(id); place != end; ++place) {
    const Entry& entry = history[place->second];
    if (entry.lost >= time) found.push_back(&entry);
  }
  return found;
}

RecordId Model::write(LogName origin, Content content) {
  records.push_back({std::move(origin), std::move(content)});
  return next_id() - 1;
}

Link* Model::find_link(const LogName& source, const LogName& target) {
  for (Link& link : links) {
    if (link.source == source && link.target == target) return &link;
  }
  return nullptr;
}

std::string Model::describe(RecordId id) const {
  const LogName& origin = record(id).origin;
  std::vector<std::string> places;
  if (!logs.at(origin).has_had(id)) places.push_back("not in " + to_string(origin));
  for (const auto& [name, log] : logs) {
    for (const Entry* entry : log.find(id, Instant{})) {
      places.insert(name == origin ? places.begin() : places.end(),
                    fmt::format("{} offset {}", to_string(name), entry->offset.value));
    }
  }
  return fmt::format("record {} ({})", id, fmt::join(places, ", "));
}

bool Model::owes(const Link& link, const Entry& entry) const {
  return entry.id >= link.first_owed && record(entry.id).origin == link.source &&
         !logs.at(link.source).aborted.contains(entry.id) &&
         !logs.at(link.target).expired_unseen.contains(entry.id);
}

std::vector<const Entry*> Model::missing(const Link& link, Instant since) const {
  const Log& target = logs.at(link.target);
  std::vector<const Entry*> entries;
  for (const Entry& entry : logs.at(link.source).history) {
    if (entry.seen > since || entry.was_removed() || !owes(link, entry)) continue;
    if (target.find(entry.id, since).empty()) entries.push_back(&entry);
  }
  return entries;
}

bool Model::may_differ() const {
  if (repeats > 0) return true;
  for (const Link& link : links) {
    const Log& source = logs.at(link.source);
    const Log& target = logs.at(link.target);
    if (source.lost_tail != Instant{} || target.lost_tail != Instant{}) return true;
    for (const Entry& entry : source.history) {
      if (record(entry.id).origin != link.source) continue;
      const std::vector<const Entry*> copies = target.find(entry.id);
      if (!source.is_compacted && !copies.empty() && copies.front()->removed < entry.removed) return true;
      if (!owes(link, entry)) continue;
      const bool is_superseded = source.is_compacted && record(entry.id).content.value;
      if (entry.was_removed() && copies.empty() && !is_superseded) return true;
      // The other site's tombstone has crossed the record, and so deleted its key on one site alone.
      if (entry.was_removed() && is_superseded && is_last_of_its_key(*this, target, entry.id) &&
          last_of_key(*this, source, record(entry.id).content.key) == nullptr)
        return true;
    }
  }
  return false;
}

}  // namespace twinlog::simulation
