#include "common/protocol/messages/alter_configs.h"

#include "engine/api/config_changes.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace alter_configs_api {

using Request = protocol::AlterConfigsRequest;
using Response = Request::Response;

ConfigEdit edit_of(const Request::Config& config) { return {config.name, config.value}; }

Task<Response> handle(const Request& request, const RequestContext& context) {
  return change_configs(request, context, OtherKeys::removed, &edit_of);
}

}  // namespace alter_configs_api
}  // namespace

Handler alter_configs_handler() { return make_handler(&alter_configs_api::handle); }

}  // namespace twinlog::engine
