#include "mirror/schemas/schema_plan.h"

#include <algorithm>
#include <limits>
#include "common/base/error.h"

namespace twinlog::mirror {
namespace {

constexpr std::int64_t reserved_ids = std::int64_t{10} * most_new_schema_ids;

// The topic in `topic-key`, `topic-value` or `topic-record.Name`, whether or not it exists. Empty if there is
// none.
std::string topic_in(const std::string& subject, const std::map<std::string, std::string>& copies) {
  for (const std::string_view suffix : {"-key", "-value"}) {
    if (subject.ends_with(suffix)) return subject.substr(0, subject.size() - suffix.size());
  }
  const std::string stem = subject.substr(0, subject.rfind('-'));
  return stem != subject && copies.contains(stem) ? stem : "";
}

class SchemaPlanner {
 public:
  explicit SchemaPlanner(const SchemaFacts& facts)
      : facts_(&facts), source_(&facts.source), target_(&facts.target) {
    for (const auto& [place, schema] : target_->all())
      by_content_.emplace(target_->content_of(schema), &schema);
  }

  SchemaPlan run() {
    std::set<std::string> referenced;
    for (const auto& [place, schema] : source_->all()) {
      for (const SchemaReference& reference : schema.references) referenced.insert(reference.place.subject);
    }
    for (const auto& [name, subject] : facts_->subjects) {
      if (subject.topic.empty() && !referenced.contains(name)) plan_.record_named.insert(name);
      if (!subject.renamed.empty()) plan_subject(name, subject.renamed, false, true);
      plan_subject(name, name, subject.is_in_use, subject.renamed.empty());
      for (const Schema* original : source_->versions_of(name)) {
        if (const SchemaId id = id_on_target(*original); id.known())
          plan_.ids[original->id] = {
              id, plan_.ids[original->id].is_record_named || plan_.record_named.contains(name)};
      }
    }
    // Records that came back have the ids of schemas in the opposite flow's spare subjects.
    for (const auto& [place, schema] : source_->all()) {
      if (!facts_->translates || plan_.ids.contains(schema.id)) continue;
      if (const SchemaId id = id_on_target(schema); id.known()) plan_.ids[schema.id] = {id};
    }
    return std::move(plan_);
  }

 private:
  // Unknown if the target does not have the schema.
  [[nodiscard]] SchemaId id_on_target(const Schema& original) const {
    const auto [first, end] = by_content_.equal_range(source_->content_of(original));
    const auto has_id = [&](SchemaId id) {
      return std::any_of(first, end, [id](const auto& entry) { return entry.second->id == id; });
    };
    if (!facts_->translates) return has_id(original.id) ? original.id : SchemaId{};
    const auto known = facts_->known.find(original.id);
    const SchemaId given = known == facts_->known.end() ? SchemaId{} : known->second.id;
    if (first != end) return has_id(given) ? given : first->second->id;
    // A registry may rewrite a schema's text.
    const auto is_its_place = [&](const Schema* there) {
      return there->place.subject.ends_with(original.place.subject);
    };
    return std::ranges::any_of(target_->with_id(given), is_its_place) ? given : SchemaId{};
  }

  // Nothing while the target lacks one.
  [[nodiscard]] std::optional<std::vector<SchemaReference>> references_on_target(
      const Schema& original) const {
    std::vector<SchemaReference> references;
    for (const auto& [name, place] : original.references) {
      const Schema* referenced = source_->at(place);
      const auto there = target_->with_id(referenced == nullptr ? SchemaId{} : id_on_target(*referenced));
      if (there.empty()) return std::nullopt;
      const auto same =
          std::ranges::find(there, place.subject, [](const Schema* each) { return each->place.subject; });
      references.push_back({name, (same == there.end() ? there.front() : *same)->place});
    }
    return references;
  }

  // Whether it has a version that the source's subject has not.
  [[nodiscard]] bool is_targets_own(const std::vector<const Schema*>& originals,
                                    const std::string& subject) const {
    std::map<SchemaId, std::int64_t> versions;
    std::set<std::int64_t> numbers;
    for (const Schema* original : originals) {
      versions[id_on_target(*original)] = original->place.version;
      numbers.insert(original->place.version);
    }
    return std::ranges::any_of(target_->versions_of(subject), [&](const Schema* there) {
      return !versions.contains(there->id) ||
             (!facts_->translates && versions.at(there->id) != there->place.version &&
              numbers.contains(there->place.version));
    });
  }

  void plan_subject(const std::string& name, const std::string& wanted, bool is_in_use, bool is_needed) {
    const std::vector<const Schema*> originals = source_->versions_of(name);
    const bool is_own =
        (is_in_use && !target_->versions_of(wanted).empty()) || is_targets_own(originals, wanted);
    if (is_own && !is_needed) return;
    if (!is_own) plan_.counterparts[wanted] = name;
    const std::string subject = is_own ? facts_->spare_prefix + wanted : wanted;
    bool waits = false;
    for (const Schema* original : originals) {
      const SchemaId id = id_on_target(*original);
      const std::vector<const Schema*> there = target_->with_id(id);
      if (!id.known() && !facts_->translates && !target_->with_id(original->id).empty()) {
        plan_.taken_ids.emplace(name, original->id);
        continue;
      }
      const auto placed =
          std::ranges::find(there, subject, [](const Schema* each) { return each->place.subject; });
      if (placed != there.end() && !is_own && !(*placed)->is_deleted && is_deleted_everywhere(*original))
        plan_.deletions.push_back((*placed)->place);
      if (placed != there.end() || (is_own && id.known())) continue;
      plan_.unfinished.insert(name);
      const auto references = references_on_target(*original);
      waits = waits || !references;
      if (waits) continue;
      SchemaWrite& write = plan_.writes.emplace_back(SchemaWrite{original, *original});
      write.schema.place.subject = subject;
      write.schema.references = *references;
    }
  }

  // A schema that was deleted and registered again has two versions.
  [[nodiscard]] bool is_deleted_everywhere(const Schema& original) const {
    return std::ranges::all_of(source_->with_id(original.id), [&](const Schema* same) {
      return same->is_deleted || same->place.subject != original.place.subject;
    });
  }

  const SchemaFacts* facts_;
  const Catalog* source_;
  const Catalog* target_;
  std::multimap<std::size_t, const Schema*> by_content_;
  SchemaPlan plan_;
};

}  // namespace

CopiedSubjects choose_subjects(const Catalog& source, const std::map<std::string, std::string>& copies,
                               const std::function<bool(const std::string&)>& accepts) {
  CopiedSubjects chosen;
  std::vector<std::string> unvisited;
  for (const auto& [place, schema] : source.all()) {
    const std::string& subject = place.subject;
    const std::string topic = topic_in(subject, copies);
    const auto copy = copies.find(topic);
    const bool is_copied = topic.empty() || (copy != copies.end() && !copy->second.empty());
    if (chosen.contains(subject) || !is_copied || !accepts(subject)) continue;
    const bool is_renamed = !topic.empty() && copy->second != topic;
    chosen[subject] = {topic, is_renamed ? copy->second + subject.substr(topic.size()) : ""};
    unvisited.push_back(subject);
  }
  while (!unvisited.empty()) {
    const std::vector<const Schema*> versions = source.versions_of(unvisited.back());
    unvisited.pop_back();
    for (const Schema* schema : versions) {
      for (const auto& [name, place] : schema->references) {
        if (chosen.try_emplace(place.subject).second) unvisited.push_back(place.subject);
      }
    }
  }
  return chosen;
}

SchemaPlan plan_schemas(const SchemaFacts& facts) { return SchemaPlanner{facts}.run(); }

SchemaId above_reserved_ids(SchemaId id, int ranges) {
  const std::int64_t above = id.value + ranges * reserved_ids;
  if (above + reserved_ids > std::numeric_limits<std::int32_t>::max())
    throw Error("no schema ids are left to reserve above {}", id.value);
  return SchemaId{static_cast<std::int32_t>(above)};
}

SchemaId placeholder_id(const Catalog& source, const Catalog& target, bool is_first) {
  SchemaId after_import = target.highest_id();
  for (const auto& [place, schema] : source.all()) {
    if (place.subject.find(placeholder_infix) == std::string::npos)
      after_import = std::max(after_import, schema.id);
  }
  if (std::abs(after_import.value - source.highest_id().value) >= reserved_ids / 2) return {};
  return above_reserved_ids(std::max(after_import, source.highest_id()), is_first ? 1 : 2);
}

}  // namespace twinlog::mirror
