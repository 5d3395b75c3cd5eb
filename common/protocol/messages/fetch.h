#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct FetchResponse {
  struct EpochEndOffset {
    LeaderEpoch epoch;
    Offset end_offset;

    static void fields(auto& m, auto& field) { each(field, m.epoch, m.end_offset); }
  };

  struct Leader {
    BrokerId leader_id;
    LeaderEpoch leader_epoch;

    static void fields(auto& m, auto& field) { each(field, m.leader_id, m.leader_epoch); }
  };

  struct SnapshotId {
    Offset end_offset;
    LeaderEpoch epoch;

    static void fields(auto& m, auto& field) { each(field, m.end_offset, m.epoch); }
  };

  struct AbortedTransaction {
    ProducerId producer_id;
    Offset first_offset;

    static void fields(auto& m, auto& field) { each(field, m.producer_id, m.first_offset); }
  };

  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    Offset high_watermark;
    Offset last_stable_offset;
    Offset log_start_offset;
    EpochEndOffset diverging_epoch;
    Leader current_leader;
    SnapshotId snapshot_id;
    std::optional<std::vector<AbortedTransaction>> aborted_transactions;
    BrokerId preferred_read_replica;
    Records records;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
      field(m.high_watermark);
      field(m.last_stable_offset, since(4));
      field(m.log_start_offset, since(5));
      field(m.diverging_epoch, tagged(0));
      field(m.current_leader, tagged(1));
      field(m.snapshot_id, tagged(2));
      field(m.aborted_transactions, since(4));
      field(m.preferred_read_replica, since(11));
      field(m.records);
    }
  };

  struct Topic {
    std::string topic;
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) {
      field(m.topic, until(12));
      field(m.topic_id, since(13));
      field(m.partitions);
    }
  };

  struct NodeEndpoint {
    BrokerId node_id;
    std::string host;
    std::int32_t port = 0;
    std::optional<std::string> rack;

    static void fields(auto& m, auto& field) { each(field, m.node_id, m.host, m.port, m.rack); }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::int32_t session_id = 0;
  std::vector<Topic> responses;
  std::vector<NodeEndpoint> node_endpoints;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.error_code, since(7));
    field(m.session_id, since(7));
    field(m.responses);
    field(m.node_endpoints, tagged(0, since(16)));
  }
};

struct FetchRequest {
  static constexpr Api api{.key = 1, .name = "Fetch", .versions = {4, 17}, .flexible_since = 12};
  using Response = FetchResponse;

  struct ReplicaState {
    BrokerId replica_id;
    std::int64_t replica_epoch = -1;

    static void fields(auto& m, auto& field) { each(field, m.replica_id, m.replica_epoch); }
  };

  struct Partition {
    std::int32_t partition = 0;
    LeaderEpoch current_leader_epoch;
    Offset fetch_offset;
    LeaderEpoch last_fetched_epoch;
    Offset log_start_offset;
    std::int32_t partition_max_bytes = 0;
    Uuid replica_directory_id;

    static void fields(auto& m, auto& field) {
      field(m.partition);
      field(m.current_leader_epoch, since(9));
      field(m.fetch_offset);
      field(m.last_fetched_epoch, since(12));
      field(m.log_start_offset, since(5));
      field(m.partition_max_bytes);
      field(m.replica_directory_id, tagged(0, since(17)));
    }
  };

  struct Topic {
    std::string topic;
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) {
      field(m.topic, until(12));
      field(m.topic_id, since(13));
      field(m.partitions);
    }
  };

  struct ForgottenTopic {
    std::string topic;
    Uuid topic_id;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) {
      field(m.topic, until(12));
      field(m.topic_id, since(13));
      field(m.partitions);
    }
  };

  std::optional<std::string> cluster_id;
  BrokerId replica_id;
  ReplicaState replica_state;
  std::int32_t max_wait_ms = 0;
  std::int32_t min_bytes = 0;
  std::int32_t max_bytes = 0x7fffffff;
  IsolationLevel isolation_level{};
  std::int32_t session_id = 0;
  std::int32_t session_epoch = -1;
  std::vector<Topic> topics;
  std::vector<ForgottenTopic> forgotten_topics_data;
  std::string rack_id;

  static void fields(auto& m, auto& field) {
    field(m.cluster_id, tagged(0));
    field(m.replica_id, until(14));
    field(m.replica_state, tagged(1, since(15)));
    field(m.max_wait_ms);
    field(m.min_bytes);
    field(m.max_bytes);
    field(m.isolation_level, since(4));
    field(m.session_id, since(7));
    field(m.session_epoch, since(7));
    field(m.topics);
    field(m.forgotten_topics_data, since(7));
    field(m.rack_id, since(11));
  }
};

// A client also reads from Kafka 0.10.1 and 0.10.2, in a version that the engine does not serve.
struct ConsumerFetchRequest : FetchRequest {
  static constexpr Api api{.key = FetchRequest::api.key,
                           .name = FetchRequest::api.name,
                           .versions = {3, FetchRequest::api.versions.last},
                           .flexible_since = FetchRequest::api.flexible_since};
};

}  // namespace twinlog::protocol
