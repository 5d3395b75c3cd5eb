// What a site's schema registry holds.

#include <fmt/format.h>

#include <deque>

#include "console/api/on_site.h"

namespace twinlog::console {
namespace {

constexpr std::size_t most_schemas_in_a_response = 100;
constexpr std::size_t most_bytes_of_schemas = 4 << 20;

// `step` is a coroutine that takes the registry, and `more` by value.
Response on_registry(const Call& call, auto step, auto... more) {
  static_cast<void>(site_of(call));
  const std::string alias = call.text("site");
  const std::optional<mirror::FlowLoader>& file = call.config->file;
  if (!file || !file->has_registry(alias))
    throw Rejection(Status::not_found, fmt::format("{} has no schema registry", alias));
  return {
      await(call.executor.start([settings = file->load_registry(alias), step, more...](Workspace& workspace) {
        return step(workspace.registry.emplace(settings), more...);
      }))};
}

Task<report::Report> show_subjects(mirror::Registry& registry) {
  const mirror::Catalog catalog = co_await registry.read_catalog();
  std::map<std::string, std::vector<const mirror::Schema*>> live;  // By subject, the latest last.
  for (const auto& [place, schema] : catalog.all()) {
    if (!schema.is_deleted) live[place.subject].push_back(&schema);
  }
  report::Report output;
  report::Table& table = output.tables.emplace_back(report::Table{"subjects"});
  for (const auto& [subject, versions] : live)
    table.add({{"subject", subject},
               {"type", versions.back()->type},
               {"versions", versions.size()},
               {"version", versions.back()->place.version},
               {"id", versions.back()->id}});
  co_return output;
}

Task<report::Report> show_versions(mirror::Registry& registry, std::string subject) {
  const mirror::Catalog catalog = co_await registry.read_catalog();
  report::Report output;
  report::Table& table = output.tables.emplace_back(report::Table{"versions"});
  for (const mirror::Schema* schema : catalog.versions_of(subject))
    table.add({{"version", schema->place.version},
               {"id", schema->id},
               {"type", schema->type},
               {"deleted", schema->is_deleted}});
  co_return output;
}

Task<report::Report> show_schema(mirror::Registry& registry, mirror::SchemaId id) {
  report::Table table{"schemas"};
  std::deque<mirror::SchemaReference> references;  // It grows while it is gone through.
  std::set<mirror::SubjectVersion> known;
  std::size_t bytes = 0;
  const auto add = [&](const std::string& name, const mirror::Schema& schema) {
    for (const mirror::SchemaReference& reference : schema.references) {
      if (known.insert(reference.place).second) references.push_back(reference);
    }
    bytes += schema.text.size();
    if (references.size() >= most_schemas_in_a_response || bytes > most_bytes_of_schemas)
      throw Error("the schema and those that it refers to are more than {} or {} MiB",
                  most_schemas_in_a_response, most_bytes_of_schemas >> 20);
    table.add({{"name", name}, {"type", schema.type}, {"text", schema.text}});
  };
  const std::optional<mirror::Schema> first = co_await registry.schema_with(id);
  if (!first)
    throw Rejection(Status::not_found, fmt::format("the registry of {} has no schema with the id {}",
                                                   registry.alias(), id.value));
  add("", *first);
  for (std::size_t next = 0; next < references.size(); ++next) {
    const mirror::SchemaReference& reference = references[next];
    const mirror::Schema referenced = co_await registry.schema_at(reference.place);
    add(reference.name, referenced);
  }
  report::Report output;
  output.tables.push_back(std::move(table));
  co_return output;
}

Response get_schema(const Call& call) {
  const mirror::SchemaId id{static_cast<std::int32_t>(call.number("id", 0, INT32_MAX).value_or(0))};
  return on_registry(call, show_schema, id);
}

}  // namespace

std::vector<Route> schema_routes() {
  using Type = Parameter::Type;
  return {{"GET",
           "/api/subjects",
           Access::status,
           "The subjects in a site's schema registry, with their latest versions.",
           {site_parameter},
           {"subjects"},
           [](const Call& call) { return on_registry(call, show_subjects); }},
          {"GET",
           "/api/subject",
           Access::status,
           "A subject's versions.",
           {site_parameter, {"subject", "Its name.", Type::string, true}},
           {"versions"},
           [](const Call& call) { return on_registry(call, show_versions, call.text("subject")); }},
          {"GET",
           "/api/schema",
           Access::contents,
           "A schema's text, and then those that it refers to: 100 or 4 MiB at most.",
           {site_parameter, {"id", "Its id in that site's registry.", Type::integer, true}},
           {"schemas"},
           get_schema}};
}

}  // namespace twinlog::console
