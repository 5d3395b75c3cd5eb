#include "engine/api/admin.h"

#include "common/io/loop.h"
#include "engine/metadata/authorizer.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {

Task<ApiError> apply_change(const RequestContext& context, const Metadata::Decide& decide,
                            bool validate_only) {
  co_await io::yield();  // A request with many changes must not hold up other clients.
  if (validate_only) co_return decide(context.metadata.controller()).outcome;
  co_return co_await context.metadata.change(decide);
}

bool may_create_topic(const RequestContext& context, std::string_view name) {
  return context.may_on_cluster(AclOperation::create) || context.may_on_topic(AclOperation::create, name);
}

std::int32_t cluster_operations(const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe)) return 0;
  return context.authorized_operations(ResourceType::cluster, cluster_resource_name);
}

}  // namespace twinlog::engine
