// WriteTxnMarkers v1, by which an operator aborts a hanging transaction.

#include "common/protocol/messages/write_txn_markers.h"

#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/request_limits.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {
namespace {
namespace write_txn_markers_api {

using protocol::WriteTxnMarkersRequest;
using protocol::WriteTxnMarkersResponse;

constexpr Duration write_timeout = std::chrono::seconds{30};

Task<ErrorCode> write(Partitions& partitions, const TopicPartition& name, const records::Marker& marker) {
  const Appended appended = partitions.append_marker(name, marker, wall_now());
  if (appended.error != ErrorCode::none) co_return appended.error;
  const std::shared_ptr<Partition> partition = partitions.find(name);
  co_return co_await partition->committed(appended, steady_now() + write_timeout);
}

Task<WriteTxnMarkersResponse> handle(const WriteTxnMarkersRequest& request, const RequestContext& context) {
  const bool allowed =
      context.may_on_cluster(AclOperation::alter) || context.may_on_cluster(AclOperation::cluster_action);
  WriteTxnMarkersResponse response;
  for (const auto& wanted : request.markers) {
    check_request_limits(wanted.topics, &WriteTxnMarkersRequest::Topic::name,
                         &WriteTxnMarkersRequest::Topic::partition_indexes);
    const records::Marker marker{wanted.producer_id, wanted.producer_epoch, wanted.transaction_result,
                                 wanted.coordinator_epoch};
    response.markers.push_back({wanted.producer_id});
    for (const auto& topic : wanted.topics) {
      response.markers.back().topics.push_back({topic.name});
      for (const std::int32_t index : topic.partition_indexes) {
        ErrorCode error = ErrorCode::cluster_authorization_failed;
        if (allowed) {
          const TopicPartition name{topic.name, index};
          error = co_await write(*context.broker.partitions, name, marker);
        }
        response.markers.back().topics.back().partitions.push_back({index, error});
      }
    }
  }
  co_return response;
}

}  // namespace write_txn_markers_api
}  // namespace

Handler write_txn_markers_handler() { return make_handler(&write_txn_markers_api::handle); }

}  // namespace twinlog::engine
