
#include <array>

#include <map>
#include "common/base/json.h"
#include "common/config/values.h"
#include "console/api/route.h"

namespace twinlog::console {
namespace {

using Object = Json::Object;

Object of_type(const char* type) { return {{"type", type}}; }
Object array_of(const char* type) { return {{"type", "array"}, {"items", of_type(type)}}; }
Object object_of(const Object& members) { return {{"type", "object"}, {"properties", members}}; }
Object content(const std::string& type, const Object& schema) { return {{type, Object{{"schema", schema}}}}; }

Object schema_of(const Parameter& parameter) {
  constexpr std::array types{"string", "integer", "boolean"};
  return {{"type", types.at(static_cast<std::size_t>(parameter.type))}, {"description", parameter.help}};
}

void add_parameters(const Route& route, Object& operation) {
  Json::Array in_query;
  Json::Array required;
  Object members;
  for (const Parameter& parameter : route.parameters) {
    in_query.emplace_back(Object{{"name", parameter.name},
                                 {"in", "query"},
                                 {"required", parameter.required},
                                 {"schema", schema_of(parameter)}});
    members.emplace_back(parameter.name, schema_of(parameter));
    if (parameter.required) required.emplace_back(parameter.name);
  }
  Object body = object_of(members);
  body.emplace_back("additionalProperties", false);
  if (!required.empty()) body.emplace_back("required", required);
  if (route.method == "GET") operation.emplace_back("parameters", in_query);
  if (route.method == "POST")
    operation.emplace_back("requestBody",
                           Object{{"required", true}, {"content", content("application/json", body)}});
}

Object response_of(const Route& route) {
  if (route.content_type != "application/json") return content(route.content_type, of_type("string"));
  Object members{{"warnings", array_of("string")}, {"summary", of_type("string")}};
  for (const std::string& table : route.tables) members.emplace_back(table, array_of("object"));
  return content(route.content_type, object_of(members));
}

Object operation_of(const Route& route) {
  const Object success{{"description", "The response."}, {"content", response_of(route)}};
  const Object failure{{"description", "The cause and the cure."},
                       {"content", content("application/json", object_of({{"error", of_type("string")}}))}};
  Object operation{{"summary", route.summary}, {"responses", Object{{"200", success}, {"default", failure}}}};
  add_parameters(route, operation);
  if (route.need < Access::status) operation.emplace_back("security", Json::Array{});
  if (route.need == Access::action) operation.emplace_back("description", "Needs the operator role.");
  return operation;
}

}  // namespace

std::string describe_api(const std::vector<Route>& routes, const std::string& version) {
  std::map<std::string, Object> paths;
  for (const Route& route : routes) {
    if (!route.summary.empty())
      paths[route.path].emplace_back(properties::lower_case(route.method), operation_of(route));
  }
  const Object token{
      {"type", "http"}, {"scheme", "bearer"}, {"description", "From `twinlog passwd --token`."}};
  const Object whole{{"openapi", "3.0.3"},
                     {"info", Object{{"title", "Twinlog"}, {"version", version}}},
                     {"security", Json::Array(1, Object{{"token", Json::Array{}}})},
                     {"paths", Object(paths.begin(), paths.end())},
                     {"components", Object{{"securitySchemes", Object{{"token", token}}}}}};
  return Json{whole}.dump(Json::max_depth) + '\n';
}

}  // namespace twinlog::console
