#include "common/protocol/messages/describe_configs.h"

#include <algorithm>

#include "common/records/batch.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"
#include "engine/settings/group_keys.h"

namespace twinlog::engine {
namespace {
namespace describe_configs_api {

using Request = protocol::DescribeConfigsRequest;
using Response = Request::Response;

using protocol::ConfigResourceType;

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
      return setting.key == records::keeps_offsets_key &&
             setting.origins.front().source == protocol::ConfigSource::default_value;
    });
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
}  // namespace

Handler describe_configs_handler() { return make_handler(&describe_configs_api::handle); }

}  // namespace twinlog::engine
