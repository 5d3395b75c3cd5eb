#include "mirror/schemas/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/ids.h"

namespace twinlog::mirror {
namespace {

// Registries differ in their layout, and in the order of an object's members.
std::string normal_text(const Json& json) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : json.members())
    parts.push_back(Json{name}.dump() + ':' + normal_text(value));
  std::ranges::sort(parts);
  for (const Json& item : json.items()) parts.push_back(normal_text(item));
  if (parts.empty()) return json.dump();
  std::string text = json.items().empty() ? "{" : "[";
  for (const std::string& part : parts) text += part + ',';
  return text + ';';
}

std::string normal_text(const Schema& schema) {
  try {
    if (schema.type != "PROTOBUF") return normal_text(Json::parse(schema.text));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a primitive type, or one that is nested deeply.
  }
  std::string text = schema.text;
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

}  // namespace

bool Catalog::add(Schema schema) {
  if (schemas_.contains(schema.place)) return false;
  places_.emplace(schema.id, schema.place);
  const SubjectVersion place = schema.place;
  schemas_.emplace(place, std::move(schema));
  return true;
}

const Schema* Catalog::at(const SubjectVersion& place) const {
  const auto found = schemas_.find(place);
  return found == schemas_.end() ? nullptr : &found->second;
}

std::vector<const Schema*> Catalog::versions_of(const std::string& subject) const {
  std::vector<const Schema*> versions;
  for (auto entry = schemas_.lower_bound({subject});
       entry != schemas_.end() && entry->first.subject == subject; ++entry)
    versions.push_back(&entry->second);
  return versions;
}

std::vector<const Schema*> Catalog::with_id(SchemaId id) const {
  std::vector<const Schema*> found;
  for (auto [entry, end] = places_.equal_range(id); entry != end; ++entry) found.push_back(at(entry->second));
  return found;
}

std::size_t Catalog::content_of(const Schema& schema, int depth) const {
  if (const auto known = contents_.find(schema.id); known != contents_.end()) return known->second;
  if (depth > deepest_references)
    throw Error("the references of the subject {} are nested more than {} deep", schema.place.subject,
                deepest_references);
  std::string text = schema.type + normal_text(schema);
  for (const auto& [name, place] : schema.references) {
    const Schema* referenced = at(place);
    text += fmt::format("\n{}={}", name, referenced == nullptr ? 0 : content_of(*referenced, depth + 1));
  }
  return contents_[schema.id] = std::hash<std::string>{}(text);
}

}  // namespace twinlog::mirror
