#include "common/protocol/messages/list_config_resources.h"

#include <algorithm>

#include "engine/api/handlers.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
namespace list_config_resources_api {

using Request = protocol::ListConfigResourcesRequest;
using Response = Request::Response;

// Only topics, groups and the broker have settings here. Version 0 asks for client metrics alone.
Response handle(const Request& request, const RequestContext& context) {
  using enum protocol::ConfigResourceType;
  if (!context.may_on_cluster(AclOperation::describe_configs))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  const auto& types = request.resource_types;
  const auto is_known = [](auto type) {
    return type == topic || type == broker || type == broker_logger || type == client_metrics ||
           type == group;
  };
  if (!std::ranges::all_of(types, is_known)) return {.error_code = ErrorCode::unsupported_version};
  const auto wanted = [&](auto type) {
    return context.version > 0 && (types.empty() || std::ranges::count(types, type) > 0);
  };

  Response response;
  if (wanted(broker))
    response.config_resources.push_back({std::to_string(context.metadata.node_id().value), broker});
  if (wanted(topic)) {
    for (const auto& entry : context.metadata.image().topics())
      response.config_resources.push_back({entry.first, topic});
  }
  for (const MetadataRecord& record :
       wanted(group) ? context.metadata.image().snapshot() : MetadataRecords{}) {
    const auto* setting = std::get_if<ConfigChanged>(&record);
    if (setting == nullptr || setting->resource.type != group) continue;
    auto& listed = response.config_resources;
    if (listed.empty() || listed.back().resource_type != group ||
        listed.back().resource_name != setting->resource.name) {
      listed.push_back({setting->resource.name, group});
    }
  }
  return response;
}

}  // namespace list_config_resources_api
}  // namespace

Handler list_config_resources_handler() { return make_handler(&list_config_resources_api::handle); }

}  // namespace twinlog::engine
