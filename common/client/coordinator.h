#pragma once

// Requests to a group's coordinator, which is looked up again after any failure.

#include "common/client/cluster.h"

namespace twinlog::client {

template <class Request>
Task<typename Request::Response> call_coordinator(Cluster& cluster, const std::string& group,
                                                  const Request& request, CallOptions options) {
  try {
    const BrokerId coordinator = co_await cluster.coordinator_of(group);
    const auto connection = co_await cluster.broker(coordinator);
    co_return co_await connection->call(request, options);
  } catch (const Error&) {
    cluster.forget_coordinator(group);
    throw;
  }
}

// Throws ErrorKind::kafka, unless the code only says that there is no such group.
inline void check_group(Cluster& cluster, protocol::ErrorCode code, std::string_view action,
                        const std::string& group) {
  if (code == protocol::ErrorCode::none || code == protocol::ErrorCode::group_id_not_found) return;
  cluster.forget_coordinator(group);
  throw kafka_error(code, fmt::format("{} group {} on {}", action, group, cluster.alias()));
}

}  // namespace twinlog::client
