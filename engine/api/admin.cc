#include "engine/api/admin.h"

#include "common/io/loop.h"
#include "engine/metadata/authorizer.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {

using protocol::ConfigResourceType;

Task<Outcome> carry_out(const Call& call, const Metadata::Decide& decide, bool validate_only) {
  co_await io::yield();  // A request with many changes must not hold up other clients.
  if (validate_only) co_return decide(call.metadata.controller()).outcome;
  co_return co_await call.metadata.change(decide);
}

Outcome authorize_configs(const Call& call, AclOperation operation, const ConfigResource& resource) {
  if (resource.type == ConfigResourceType::topic) {
    return call.may_on_topic(operation, resource.name) ? Outcome{}
                                                       : Outcome{ErrorCode::topic_authorization_failed};
  }
  if (resource.type == ConfigResourceType::group) {
    return call.may_on_group(operation, resource.name) ? Outcome{}
                                                       : Outcome{ErrorCode::group_authorization_failed};
  }
  return call.may_on_cluster(operation) ? Outcome{} : Outcome{ErrorCode::cluster_authorization_failed};
}

Outcome authorize_acls(const Call& call, AclOperation operation) {
  if (!call.may_on_cluster(operation)) return {ErrorCode::cluster_authorization_failed};
  if (call.metadata.config().access.authorizer.empty()) {
    return {ErrorCode::security_disabled,
            "No authorizer is configured on the broker: set authorizer.class.name."};
  }
  return {};
}

bool may_create_topic(const Call& call, std::string_view name) {
  return call.may_on_cluster(AclOperation::create) || call.may_on_topic(AclOperation::create, name);
}

std::int32_t cluster_operations(const Call& call) {
  if (!call.may_on_cluster(AclOperation::describe)) return 0;
  return call.authorized_operations(ResourceType::cluster, cluster_resource_name);
}

}  // namespace twinlog::engine
