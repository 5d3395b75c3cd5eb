#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct MetadataResponse {
  struct Broker {
    BrokerId node_id;
    std::string host;
    std::int32_t port = 0;
    std::optional<std::string> rack;

    static void fields(auto& m, auto& field) {
      field(m.node_id);
      field(m.host);
      field(m.port);
      field(m.rack, since(1));
    }
  };

  struct Partition {
    ErrorCode error_code{};
    std::int32_t partition_index = 0;
    BrokerId leader_id;
    LeaderEpoch leader_epoch;
    std::vector<BrokerId> replica_nodes;
    std::vector<BrokerId> isr_nodes;
    std::vector<BrokerId> offline_replicas;

    static void fields(auto& m, auto& field) {
      field(m.error_code);
      field(m.partition_index);
      field(m.leader_id);
      field(m.leader_epoch, since(7));
      field(m.replica_nodes);
      field(m.isr_nodes);
      field(m.offline_replicas, since(5));
    }
  };

  struct Topic {
    ErrorCode error_code{};
    std::optional<std::string> name;
    Uuid topic_id;
    bool is_internal = false;
    std::vector<Partition> partitions;
    std::int32_t topic_authorized_operations = operations_not_requested;

    static void fields(auto& m, auto& field) {
      field(m.error_code);
      field(m.name);
      field(m.topic_id, since(10));
      field(m.is_internal, since(1));
      field(m.partitions);
      field(m.topic_authorized_operations, since(8));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Broker> brokers;
  std::optional<std::string> cluster_id;
  BrokerId controller_id;
  std::vector<Topic> topics;
  std::int32_t cluster_authorized_operations = operations_not_requested;
  ErrorCode error_code{};

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(3));
    field(m.brokers);
    field(m.cluster_id, since(2));
    field(m.controller_id, since(1));
    field(m.topics);
    field(m.cluster_authorized_operations, between(8, 10));
    field(m.error_code, since(13));
  }
};

struct MetadataRequest {
  static constexpr Api api{.key = 3, .name = "Metadata", .versions = {0, 13}, .flexible_since = 9};
  using Response = MetadataResponse;

  struct Topic {
    Uuid topic_id;
    std::optional<std::string> name;

    static void fields(auto& m, auto& field) {
      field(m.topic_id, since(10));
      field(m.name);
    }
  };

  std::optional<std::vector<Topic>> topics;  // Null means all, as does an empty list in version 0.
  bool allow_auto_topic_creation = true;
  bool include_cluster_authorized_operations = false;
  bool include_topic_authorized_operations = false;

  static void fields(auto& m, auto& field) {
    field(m.topics);
    field(m.allow_auto_topic_creation, since(4));
    field(m.include_cluster_authorized_operations, between(8, 10));
    field(m.include_topic_authorized_operations, since(8));
  }
};

}  // namespace twinlog::protocol
