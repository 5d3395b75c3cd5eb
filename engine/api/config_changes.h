#pragma once

#include "engine/api/admin.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {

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

}  // namespace twinlog::engine
