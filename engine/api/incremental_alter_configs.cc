#include "common/protocol/messages/incremental_alter_configs.h"

#include "engine/api/config_changes.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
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

Handler incremental_alter_configs_handler() { return make_handler(&incremental_alter_configs_api::handle); }

}  // namespace twinlog::engine
