#include "mirror/schemas/registry.h"

#include "common/io/loop.h"
#include "common/login/credentials.h"

namespace twinlog::mirror {
namespace {

constexpr int not_found = 404;
constexpr int unprocessable = 422;
constexpr int page_size = 500;
constexpr http::Limits registry_limits{.response = Duration{30'000}, .body_size = std::size_t{256} << 20};

std::string path_of(std::string_view kind, const std::string& subject) {
  return fmt::format("/{}{}{}", kind, subject.empty() ? "" : "/", http::percent_encode(subject));
}

SubjectVersion place_in(const Json& json) {
  return {json["subject"].value_or<std::string>(""), json["version"].value_or<std::int64_t>(0)};
}

SchemaId id_in(const Json& json) {
  const auto id = json["id"].value_or<std::int64_t>(-1);
  return std::in_range<std::int32_t>(id) ? SchemaId{static_cast<std::int32_t>(id)} : SchemaId{};
}

Schema schema_in(const Json& json) {
  Schema schema{.place = place_in(json),
                .id = id_in(json),
                .type = json["schemaType"].value_or<std::string>("AVRO"),
                .text = json["schema"].value_or<std::string>(""),
                .metadata = json["metadata"],
                .rule_set = json["ruleSet"]};
  for (const Json& reference : json["references"].items())
    schema.references.push_back({reference["name"].value_or<std::string>(""), place_in(reference)});
  return schema;
}

Json json_of(const Schema& schema, bool imports) {
  Json::Object members{{"schema", schema.text}, {"schemaType", schema.type}};
  const auto reference_json = [](const SchemaReference& reference) {
    return Json::Object{
        {"name", reference.name}, {"subject", reference.place.subject}, {"version", reference.place.version}};
  };
  if (!schema.references.empty())
    members.emplace_back("references", Json::array_of(schema.references, reference_json));
  if (!schema.metadata.is_null()) members.emplace_back("metadata", schema.metadata);
  if (!schema.rule_set.is_null()) members.emplace_back("ruleSet", schema.rule_set);
  if (imports) members.insert(members.end(), {{"id", schema.id}, {"version", schema.place.version}});
  return members;
}

Json one_member(std::string name, std::string value) {
  return Json::Object{{std::move(name), std::move(value)}};
}

}  // namespace

Registry::Registry(RegistrySettings settings)
    : settings_(std::move(settings)),
      client_(settings_.security.tls.value_or(security::TlsSettings{}), registry_limits) {}

Task<http::Response> Registry::send(http::Request request, const std::string& path) {
  if (settings_.security.sasl) {
    std::string token;
    const std::function<void()> fetch = [&] {
      token = login::Credentials::of(settings_.security).tokens()->token().value;
    };
    co_await io::offload(fetch);
    request.headers.emplace_back("Authorization", "Bearer " + token);
  }
  std::string failure;
  for (std::size_t tries = 0; tries < settings_.urls.size();
       ++tries, url_ = (url_ + 1) % settings_.urls.size()) {
    request.url = settings_.urls[url_] + path;
    try {
      http::Response response = co_await client_.send(request);
      if (response.status < 500 && response.status != 429) co_return response;
      failure = fmt::format("HTTP status {}", response.status);
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  throw Error(ErrorKind::retriable, "the schema registry of {} does not respond: {}", alias(), failure);
}

Task<Registry::Reply> Registry::call(std::string method, std::string path, Json body, int expected) {
  constexpr const char* media_type = "application/vnd.schemaregistry.v1+json";
  http::Request request{
      .method = method, .headers = settings_.headers, .body = body.is_null() ? "" : body.dump()};
  request.headers.emplace_back("Accept", fmt::format("{}, application/json", media_type));
  request.headers.emplace_back("Confluent-Accept-Unknown-Properties", "true");
  if (!body.is_null()) request.headers.emplace_back("Content-Type", media_type);
  const http::Response response = co_await send(std::move(request), path);
  Reply reply{response.status};
  try {
    reply.body = Json::parse(response.body);
  } catch (const Error&) {
    if (response.is_success() && method != "DELETE")
      throw Error(
          "the schema registry of {} responds with something that is not JSON; check {}.schema.registry.url",
          alias(), alias());
  }
  if (response.is_success() || response.status == expected) co_return reply;
  constexpr std::size_t longest_message = 300;
  const bool is_denied = response.status == 401 || response.status == 403;
  throw Error("the schema registry of {} refuses {} {} with HTTP status {}: {}", alias(), method,
              path.substr(0, path.find('?')), response.status,
              is_denied ? "check the login and its permissions"
                        : reply.body["message"].value_or<std::string>("").substr(0, longest_message));
}

// A registry may send fewer than were asked for, or take no notice of the offset.
Task<Catalog> Registry::list(bool with_deleted) {
  Catalog catalog;
  std::size_t offset = 0;
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    const std::string path =
        fmt::format("/schemas?deleted={}&offset={}&limit={}", with_deleted, offset, page_size);
    const Reply page = co_await call("GET", path);
    if (page.body.as<Json::Array>() == nullptr)
      throw Error("the schema registry of {} does not list its schemas; check {}.schema.registry.url",
                  alias(), alias());
    for (const Json& item : page.body.items()) has_grown |= catalog.add(schema_in(item));
    offset += page.body.items().size();
    if (offset > most_versions)
      throw Error("the schema registry of {} has more than {} versions", alias(), most_versions);
  }
  co_return catalog;
}

// Not every registry marks the deleted ones. The live ones are listed last, so that no new one looks deleted.
Task<Catalog> Registry::read_catalog() {
  const Catalog all = co_await list(true);
  const Catalog live = co_await list(false);
  Catalog catalog = live;
  for (auto [place, schema] : all.all()) {
    schema.is_deleted = true;
    catalog.add(std::move(schema));
  }
  co_return catalog;
}

Task<std::optional<Schema>> Registry::schema_with(SchemaId id) {
  const std::string path = fmt::format("/schemas/ids/{}", id.value);
  const Json nothing;
  const Reply reply = co_await call("GET", path, nothing, not_found);
  if (reply.status == not_found) co_return std::nullopt;
  co_return schema_in(reply.body);
}

Task<Schema> Registry::schema_at(SubjectVersion place) {
  const std::string path =
      fmt::format("{}/versions/{}?deleted=true", path_of("subjects", place.subject), place.version);
  const Reply reply = co_await call("GET", path);
  co_return schema_in(reply.body);
}

Task<SchemaId> Registry::add(Schema schema, bool imports) {
  const std::string path = path_of("subjects", schema.place.subject) + "/versions";
  const Reply reply = co_await call("POST", path, json_of(schema, imports));
  co_return id_in(reply.body);
}

// One that is still referred to stays.
Task<> Registry::delete_softly(SubjectVersion place) {
  const std::string path = fmt::format("{}/versions/{}", path_of("subjects", place.subject), place.version);
  const Json nothing;
  co_await call("DELETE", path, nothing, unprocessable);
}

Task<std::string> Registry::mode(std::string subject) {
  const Json nothing;
  const Reply reply = co_await call("GET", path_of("mode", subject), nothing, not_found);
  co_return reply.body["mode"].value_or<std::string>("");
}

// Without `force`, import mode is refused for a subject that has versions, and erases its deleted ones.
Task<> Registry::set_mode(std::string subject, std::string mode) {
  const Json body = mode.empty() ? Json{} : one_member("mode", mode);
  const std::string path = path_of("mode", subject) + (mode.empty() ? "" : "?force=true");
  const std::string method = mode.empty() ? "DELETE" : "PUT";
  co_await call(method, path, body, mode.empty() ? not_found : 0);
}

Task<std::string> Registry::compatibility(std::string subject) {
  const Json nothing;
  const Reply reply = co_await call("GET", path_of("config", subject), nothing, not_found);
  co_return reply.body["compatibilityLevel"].value_or<std::string>("");
}

Task<> Registry::set_compatibility(std::string subject, std::string level) {
  const Json body = one_member("compatibility", level);
  co_await call("PUT", path_of("config", subject), body);
}

}  // namespace twinlog::mirror
