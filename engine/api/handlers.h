#pragma once

#include <vector>

#include "engine/api/handler.h"

namespace twinlog::engine {

// Every API that the engine serves, and so advertises, in the order of their keys.
const std::vector<Handler>& handlers();

// Null for an API that is not served.
const Handler* find_handler(std::int16_t key);
// Serves a connection to a listener with those roles.
std::unique_ptr<server::RequestHandler> make_request_handler(Broker& broker, unsigned roles,
                                                             server::Session& session);

// Each is defined in the file of its name.
Handler produce_handler();
Handler fetch_handler();
std::vector<Handler> acl_apis();
std::vector<Handler> cluster_apis();
std::vector<Handler> config_apis();
std::vector<Handler> controller_apis();
std::vector<Handler> discovery_apis();
std::vector<Handler> group_admin_apis();
std::vector<Handler> inter_broker_apis();
std::vector<Handler> log_apis();
std::vector<Handler> log_dir_apis();
std::vector<Handler> login_apis();
std::vector<Handler> membership_apis();
std::vector<Handler> offset_apis();
std::vector<Handler> quota_apis();
std::vector<Handler> reassignment_apis();
std::vector<Handler> streams_group_apis();
std::vector<Handler> topic_apis();
std::vector<Handler> transaction_admin_apis();
std::vector<Handler> transaction_apis();

}  // namespace twinlog::engine
