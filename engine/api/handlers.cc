#include "engine/api/handlers.h"

#include <algorithm>
#include "engine/api/broker.h"

namespace twinlog::engine {
namespace {

std::int16_t key_of(const Handler& handler) { return handler.api.key; }

std::vector<Handler> make_handlers() {
  std::vector<Handler> all{produce_handler(), fetch_handler()};
  for (const auto family :
       {acl_apis, cluster_apis, config_apis, controller_apis, discovery_apis, group_admin_apis,
        inter_broker_apis, log_apis, log_dir_apis, login_apis, membership_apis, offset_apis, quota_apis,
        reassignment_apis, streams_group_apis, topic_apis, transaction_admin_apis, transaction_apis})
    std::ranges::move(family(), std::back_inserter(all));
  std::ranges::sort(all, {}, key_of);
  return all;
}

class Dispatcher final : public server::RequestHandler {
 public:
  Dispatcher(Broker& broker, unsigned roles, server::Session& session)
      : context_{broker, broker.metadata, session, roles} {}

  [[nodiscard]] const protocol::Api* find_api(std::int16_t key) const override {
    const Handler* handler = find_handler(key);
    return handler != nullptr && (handler->roles & context_.roles) != 0 ? &handler->api : nullptr;
  }

  Task<Frame> handle(Bytes request, const protocol::RequestHeader& header) override {
    ++context_.broker.request_counts[header.api_key];
    context_.version = header.version;
    context_.client_id = header.client_id.value_or("");
    return find_handler(header.api_key)->serve(std::move(request), header, context_);
  }

 private:
  RequestContext context_;
};

}  // namespace

const std::vector<Handler>& handlers() {
  static const std::vector<Handler> all = make_handlers();
  return all;
}

const Handler* find_handler(std::int16_t key) {
  const auto found = std::ranges::lower_bound(handlers(), key, {}, key_of);
  return found != handlers().end() && key_of(*found) == key ? &*found : nullptr;
}

std::unique_ptr<server::RequestHandler> make_request_handler(Broker& broker, unsigned roles,
                                                             server::Session& session) {
  return std::make_unique<Dispatcher>(broker, roles, session);
}

}  // namespace twinlog::engine
