#pragma once

// What the target's registry still needs. No I/O.

#include <functional>

#include "mirror/schemas/catalog.h"

namespace twinlog::mirror {

// One of the source's subjects that the flow copies.
struct CopiedSubject {
  std::string topic;       // Empty if its name gives none.
  std::string renamed;     // Its name for the topic's copy, if that is another.
  bool is_in_use = false;  // Producers on the target may be registering under its own name.
};

using CopiedSubjects = std::map<std::string, CopiedSubject>;

// Chooses among the catalog's subjects. `copies` has each of the source's topics, with the name of its copy,
// or an empty one if it is not copied.
CopiedSubjects choose_subjects(const Catalog& source, const std::map<std::string, std::string>& copies,
                               const std::function<bool(const std::string&)>& accepts);

struct SchemaFacts {
  const Catalog& source;
  const Catalog& target;
  const CopiedSubjects& subjects;
  std::string spare_prefix;  // Begins the subject that takes a schema if its own is the target's.
  bool translates = false;
  const SchemaIdMap& known;  // The ids that the target has given.
};

struct SchemaWrite {
  const Schema* original = nullptr;
  Schema schema;  // With the target's subject and references.
};

// The writes can be made now, in this order. Those that refer to them come in the next plan.
struct SchemaPlan {
  std::vector<SchemaWrite> writes;
  std::vector<SubjectVersion> deletions;
  SchemaIdMap ids;                                  // Of the schemas that the target has.
  std::map<std::string, std::string> counterparts;  // The target's subjects that follow one of the source's.
  std::map<std::string, SchemaId> taken_ids;        // By the source's subject.
  std::set<std::string> unfinished;                 // The source's subjects.
  std::set<std::string> record_named;               // Those that name no topic, and that no schema refers to.
};

SchemaPlan plan_schemas(const SchemaFacts& facts);

// A registry issues the id after its highest. A placeholder is a schema that only raises that, and has this
// in its subject's name.
inline constexpr std::string_view placeholder_infix = ".reserved-ids.";

// Throws Error if that exceeds 32 bits.
SchemaId above_reserved_ids(SchemaId id, int ranges);
// For a placeholder that the target needs before it imports the source's schemas, so that the two then issue
// ids far apart. Unknown if they will anyway. Two opposite flows that decide at once differ in `is_first`.
SchemaId placeholder_id(const Catalog& source, const Catalog& target, bool is_first);

}  // namespace twinlog::mirror
