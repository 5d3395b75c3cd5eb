#include "common/protocol/messages/api_versions.h"

#include <algorithm>

#include "common/protocol/messages/produce.h"
#include "engine/api/handlers.h"
#include "engine/metadata/metadata.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {
namespace api_versions_api {

using Request = protocol::ApiVersionsRequest;
using Response = Request::Response;

bool is_software_label(std::string_view text) {
  const auto is_alphanumeric = [](char exchange) {
    return std::isalnum(static_cast<unsigned char>(exchange)) != 0;
  };
  const auto is_legal = [&](char exchange) {
    return is_alphanumeric(exchange) || exchange == '-' || exchange == '.';
  };
  return !text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         std::ranges::all_of(text, is_legal);
}

Response handle(const Request& request, const RequestContext& context) {
  if (context.version >= 3 && !(is_software_label(request.client_software_name) &&
                                is_software_label(request.client_software_version))) {
    return {.error_code = ErrorCode::invalid_request};
  }
  Response response;
  for (const Handler& handler : handlers()) {
    if ((handler.roles & context.roles) == 0) continue;
    const auto& [key, name, versions, flexible_since] = handler.api;
    // As Kafka does: older librdkafka compresses nothing unless Produce is listed from version 0.
    const protocol::Version first =
        key == protocol::ProduceRequest::api.key ? protocol::Version{0} : versions.first;
    response.api_keys.push_back({key, first, versions.last});
  }
  response.supported_features = {{std::string{protocol::engine_feature}, 1, 1}};
  if (context.metadata.is_alone()) response.supported_features.push_back({"twinlog.standalone", 1, 1});
  // Kafka leaves a feature whose least version is 0 out of version 3, which old clients would refuse.
  if (context.version >= 4) response.supported_features.push_back({"transaction.version", 0, 2});
  response.finalized_features_epoch = 0;
  response.finalized_features = {{"transaction.version", 2, 2}};
  return response;
}

}  // namespace api_versions_api
}  // namespace

Handler api_versions_handler() { return make_handler(&api_versions_api::handle); }

}  // namespace twinlog::engine
