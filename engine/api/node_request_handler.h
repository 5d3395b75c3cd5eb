#pragma once

#include "engine/api/handler.h"
#include "engine/cluster/messages.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// Whether the caller may act as a node, and is of this cluster.
ApiError check_peer(const ClusterIdentity& cluster, const RequestContext& context);

namespace detail {

template <class Request, auto handle>
Task<typename Request::Response> serve_peer(const Request& request, const RequestContext& context) {
  typename Request::Response refusal{check_peer(request.cluster, context)};
  try {
    if (refusal.outcome.ok()) co_return co_await handle(request, context);
  } catch (const Error& fault) {
    refusal.outcome = {
        fault.is(ErrorKind::disk) ? ErrorCode::kafka_storage_error : ErrorCode::request_timed_out,
        fault.what()};
  }
  co_return refusal;
}

}  // namespace detail

// For a request that only the cluster's own nodes may send. An Error that `handle` throws goes into the
// response.
template <class Request, auto handle>
Handler make_peer_handler(unsigned roles) {
  return make_handler(&detail::serve_peer<Request, handle>, roles);
}

}  // namespace twinlog::engine
