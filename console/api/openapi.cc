#include <Poco/JSON/Object.h>

#include <array>
#include <sstream>

#include "common/properties/values.h"
#include "console/api/route.h"

namespace twinlog::console {
namespace {

using Poco::Dynamic::Var;
using Object = Poco::JSON::Object::Ptr;
using Array = Poco::JSON::Array::Ptr;

Object object(std::initializer_list<std::pair<std::string, Var>> members = {}) {
  auto made = Poco::makeShared<Poco::JSON::Object>(Poco::JSON_PRESERVE_KEY_ORDER);
  for (const auto& [name, value] : members) made->set(name, value);
  return made;
}

Array array(std::initializer_list<Var> items = {}) {
  auto made = Poco::makeShared<Poco::JSON::Array>();
  for (const Var& item : items) made->add(item);
  return made;
}

Object of_type(const char* type) { return object({{"type", type}}); }
Object array_of(const char* type) { return object({{"type", "array"}, {"items", of_type(type)}}); }
Object content(const std::string& type, const Object& schema) {
  return object({{type, object({{"schema", schema}})}});
}

Object schema_of(const Parameter& parameter) {
  constexpr std::array types{"string", "integer", "boolean"};
  return object(
      {{"type", types.at(static_cast<std::size_t>(parameter.type))}, {"description", parameter.help}});
}

void add_parameters(const Route& route, Object& operation) {
  Array in_query = array();
  Array required = array();
  Object members = object();
  for (const Parameter& parameter : route.parameters) {
    in_query->add(object({{"name", parameter.name},
                          {"in", "query"},
                          {"required", parameter.required},
                          {"schema", schema_of(parameter)}}));
    members->set(parameter.name, schema_of(parameter));
    if (parameter.required) required->add(parameter.name);
  }
  Object body = object({{"type", "object"}, {"properties", members}, {"additionalProperties", false}});
  if (required->size() > 0) body->set("required", required);
  if (route.method == "GET") operation->set("parameters", in_query);
  if (route.method == "POST")
    operation->set("requestBody",
                   object({{"required", true}, {"content", content("application/json", body)}}));
}

Object answer_of(const Route& route) {
  if (route.content_type != "application/json") return content(route.content_type, of_type("string"));
  Object members = object({{"warnings", array_of("string")}, {"summary", of_type("string")}});
  for (const std::string& table : route.tables) members->set(table, array_of("object"));
  return content(route.content_type, object({{"type", "object"}, {"properties", members}}));
}

Object operation_of(const Route& route) {
  const Object failure = object({{"type", "object"}, {"properties", object({{"error", of_type("string")}})}});
  Object operation = object(
      {{"summary", route.summary},
       {"responses", object({{"200", object({{"description", "The answer."}, {"content", answer_of(route)}})},
                             {"default", object({{"description", "The cause and the cure."},
                                                 {"content", content("application/json", failure)}})}})}});
  add_parameters(route, operation);
  if (route.need < Need::status) operation->set("security", array());
  if (route.need == Need::action) operation->set("description", "Needs the operator role.");
  return operation;
}

}  // namespace

std::string describe_api(const std::vector<Route>& routes, const std::string& version) {
  Object paths = object();
  for (const Route& route : routes) {
    if (route.summary.empty()) continue;
    if (!paths->has(route.path)) paths->set(route.path, object());
    paths->getObject(route.path)->set(properties::lower_case(route.method), operation_of(route));
  }
  const Object token =
      object({{"type", "http"}, {"scheme", "bearer"}, {"description", "From `twinlog passwd --token`."}});
  const Object whole = object({{"openapi", "3.0.3"},
                               {"info", object({{"title", "Twinlog"}, {"version", version}})},
                               {"security", array({object({{"token", array()}})})},
                               {"paths", paths},
                               {"components", object({{"securitySchemes", object({{"token", token}})}})}});
  std::ostringstream out;
  whole->stringify(out, 2);
  return out.str() + '\n';
}

}  // namespace twinlog::console
