// The APIs that describe, list and change configs.

#include <algorithm>
#include "common/protocol/messages/alter_configs.h"
#include "common/protocol/messages/describe_configs.h"
#include "common/protocol/messages/incremental_alter_configs.h"
#include "common/protocol/messages/list_config_resources.h"
#include "common/records/batch.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"
#include "engine/settings/group_keys.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigResourceType;

// `operation` is describe_configs or alter_configs.
ApiError authorize_configs(const RequestContext& context, AclOperation operation,
                           const ConfigResource& resource) {
  if (resource.type == ConfigResourceType::topic) {
    return context.may_on_topic(operation, resource.name) ? ApiError{}
                                                          : ApiError{ErrorCode::topic_authorization_failed};
  }
  if (resource.type == ConfigResourceType::group) {
    return context.may_on_group(operation, resource.name) ? ApiError{}
                                                          : ApiError{ErrorCode::group_authorization_failed};
  }
  return context.may_on_cluster(operation) ? ApiError{} : ApiError{ErrorCode::cluster_authorization_failed};
}

// AlterConfigs and IncrementalAlterConfigs, which differ in their edits and in what becomes of other keys.
// Each resource succeeds or fails as a whole, and by itself.
template <class Request>
Task<typename Request::Response> change_configs(const Request& request, const RequestContext& context,
                                                OtherKeys others,
                                                ConfigEdit (*edit_of)(const typename Request::Config&)) {
  const auto resource_of = [](const auto& wanted) {
    return ConfigResource{wanted.resource_type, wanted.resource_name};
  };
  const auto repeated = repeated_keys(request.resources, resource_of);
  typename Request::Response response;
  for (const auto& wanted : request.resources) {
    const ConfigResource resource = resource_of(wanted);
    const Metadata::Decide alter = [&](const Controller& controller) -> Decision {
      if (repeated.contains(resource))
        return {{ErrorCode::invalid_request, "Each resource must appear at most once."}};
      const ApiError allowed = authorize_configs(context, AclOperation::alter_configs, resource);
      if (!allowed.ok()) return {allowed};
      std::vector<ConfigEdit> edits;
      edits.reserve(wanted.configs.size());
      for (const auto& config : wanted.configs) edits.push_back(edit_of(config));
      return controller.alter_configs(resource, edits, others);
    };
    const ApiError outcome = co_await apply_change(context, alter, request.validate_only);
    response.responses.push_back({outcome.error, outcome.message, resource.type, resource.name});
  }
  co_return response;
}

namespace describe_configs_api {

using Request = protocol::DescribeConfigsRequest;
using Response = Request::Response;

std::vector<Description> describe(const ConfigResource& resource, const Metadata& metadata) {
  const Controller& controller = metadata.controller();
  if (resource.type == ConfigResourceType::group) {
    return describe_group(metadata.config().groups, controller.image().overrides(resource));
  }
  if (resource.type == ConfigResourceType::topic) {
    std::vector<Description> settings =
        describe_topic(controller.layers(&controller.image().overrides(resource)));
    // Tools that copy every setting to Apache Kafka must not meet one that it lacks.
    std::erase_if(settings, [](const Description& setting) {
      return records::is_engine_key(setting.key) &&
             setting.origins.front().source == protocol::ConfigSource::default_value;
    });
    for (Description& setting : settings) setting.read_only |= setting.key == records::fenced_key;
    return settings;
  }
  if (!resource.name.empty()) return describe_broker(controller.layers());
  // The defaults of all brokers list only what has been set.
  std::vector<Description> defaults = describe_broker({.all_brokers = controller.layers().all_brokers});
  std::erase_if(defaults, [](const Description& setting) {
    return setting.origins.front().source != protocol::ConfigSource::dynamic_default_broker;
  });
  return defaults;
}

Response::Config to_wire(const Description& setting, bool with_synonyms) {
  Response::Config config{.name = setting.key,
                          .value = setting.value,
                          .read_only = setting.read_only,
                          .config_source = setting.origins.front().source,
                          .is_sensitive = setting.secret,
                          .config_type = setting.type};
  if (with_synonyms) {
    for (const auto& [key, value, source] : setting.origins) config.synonyms.push_back({key, value, source});
  }
  return config;
}

Response handle(const Request& request, const RequestContext& context) {
  const Controller& controller = context.metadata.controller();
  Response response;
  std::set<ConfigResource> seen;  // A repeat of a few bytes must not cost a whole description.
  for (const auto& [type, name, keys] : request.resources) {
    const ConfigResource resource{type, name};
    if (!seen.insert(resource).second) continue;
    ApiError outcome = authorize_configs(context, AclOperation::describe_configs, resource);
    if (outcome.ok() && type == ConfigResourceType::topic) outcome = check_topic_name(name);
    if (outcome.ok()) outcome = controller.check_resource(resource);
    Response::Result& result =
        response.results.emplace_back(Response::Result{outcome.error, outcome.message, type, name});
    if (!outcome.ok()) continue;
    for (const Description& setting : describe(resource, context.metadata)) {
      if (keys && !keys->empty() && std::ranges::count(*keys, setting.key) == 0) continue;
      result.configs.push_back(to_wire(setting, request.include_synonyms));
    }
  }
  return response;
}

}  // namespace describe_configs_api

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

namespace alter_configs_api {

using Request = protocol::AlterConfigsRequest;
using Response = Request::Response;

ConfigEdit edit_of(const Request::Config& config) { return {config.name, config.value}; }

Task<Response> handle(const Request& request, const RequestContext& context) {
  return change_configs(request, context, OtherKeys::removed, &edit_of);
}

}  // namespace alter_configs_api

namespace incremental_alter_configs_api {

using Request = protocol::IncrementalAlterConfigsRequest;
using Response = Request::Response;

ConfigEdit edit_of(const Request::Config& config) {
  return {config.name, config.value, config.config_operation};
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  return change_configs(request, context, OtherKeys::kept, &edit_of);
}

}  // namespace incremental_alter_configs_api

}  // namespace

std::vector<Handler> config_apis() {
  return {make_handler(&describe_configs_api::handle), make_handler(&list_config_resources_api::handle),
          make_handler(&alter_configs_api::handle), make_handler(&incremental_alter_configs_api::handle)};
}

}  // namespace twinlog::engine
