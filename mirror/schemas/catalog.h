#pragma once

// All that one registry holds. No I/O.

#include <map>
#include <set>

#include "common/base/json.h"
#include "mirror/model/schema_ids.h"

namespace twinlog::mirror {

struct SubjectVersion {
  std::string subject;
  std::int64_t version = 0;

  friend auto operator<=>(const SubjectVersion&, const SubjectVersion&) = default;
};

struct SchemaReference {
  std::string name;
  SubjectVersion place;
};

struct Schema {
  SubjectVersion place;
  SchemaId id;
  std::string type = "AVRO";
  std::string text;
  std::vector<SchemaReference> references;
  Json metadata;
  Json rule_set;
  bool is_deleted = false;  // Softly, so that old records can still be read.
};

class Catalog {
 public:
  static constexpr int deepest_references = 64;

  // Returns whether it is new.
  bool add(Schema schema);

  // Null if there is none.
  [[nodiscard]] const Schema* at(const SubjectVersion& place) const;
  // Its versions in order, and the places of an id.
  [[nodiscard]] std::vector<const Schema*> versions_of(const std::string& subject) const;
  [[nodiscard]] std::vector<const Schema*> with_id(SchemaId id) const;
  [[nodiscard]] const std::map<SubjectVersion, Schema>& all() const { return schemas_; }
  [[nodiscard]] SchemaId highest_id() const {
    return places_.empty() ? SchemaId{0} : places_.rbegin()->first;
  }
  // Equal in any two registries for the same schema with the same references, however they are laid out.
  [[nodiscard]] std::size_t content_of(const Schema& schema, int depth = 0) const;

 private:
  std::map<SubjectVersion, Schema> schemas_;
  std::multimap<SchemaId, SubjectVersion> places_;
  mutable std::map<SchemaId, std::size_t> contents_;
};

}  // namespace twinlog::mirror
