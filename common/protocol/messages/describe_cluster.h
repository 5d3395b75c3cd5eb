#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeClusterResponse {
  struct Broker {
    BrokerId broker_id;
    std::string host;
    std::int32_t port = 0;
    std::optional<std::string> rack;
    bool is_fenced = false;

    static void fields(auto& m, auto& field) {
      field(m.broker_id);
      field(m.host);
      field(m.port);
      field(m.rack);
      field(m.is_fenced, since(2));
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  EndpointType endpoint_type = EndpointType::broker;
  std::string cluster_id;
  BrokerId controller_id;
  std::vector<Broker> brokers;
  std::int32_t cluster_authorized_operations = operations_not_requested;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.error_code);
    field(m.error_message);
    field(m.endpoint_type, since(1));
    field(m.cluster_id);
    field(m.controller_id);
    field(m.brokers);
    field(m.cluster_authorized_operations);
  }
};

struct DescribeClusterRequest {
  static constexpr Api api{.key = 60, .name = "DescribeCluster", .versions = {0, 2}, .flexible_since = 0};
  using Response = DescribeClusterResponse;

  bool include_cluster_authorized_operations = false;
  EndpointType endpoint_type = EndpointType::broker;
  bool include_fenced_brokers = false;

  static void fields(auto& m, auto& field) {
    field(m.include_cluster_authorized_operations);
    field(m.endpoint_type, since(1));
    field(m.include_fenced_brokers, since(2));
  }
};

}  // namespace twinlog::protocol
