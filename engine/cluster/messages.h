#pragma once

// The requests that only the engine's own nodes send, framed as Kafka's are. Each needs ClusterAction.

#include "common/protocol/api.h"
#include "common/records/marker.h"
#include "engine/metadata/api_error.h"
#include "engine/metadata/store.h"

namespace twinlog::engine {

inline constexpr std::int16_t first_private_key = 10'100;

constexpr protocol::Api private_api(std::int16_t number, std::string_view name) {
  return {static_cast<std::int16_t>(first_private_key + number), name, {0, 0}, 0};
}

struct PeerResponse {
  ApiError outcome;

  static void fields(auto& m, auto& field) { field(m.outcome); }
};

// Every node sends this to every controller, so that a new active one knows at once who is alive.
struct NodeHeartbeatRequest {
  static constexpr protocol::Api api = private_api(0, "NodeHeartbeat");
  using Response = PeerResponse;

  // Of a partition that has no leader.
  struct Log {
    Uuid topic;
    std::int32_t partition = 0;
    LeaderEpoch leader_epoch;
    LogEnd end;

    static void fields(auto& m, auto& field) {
      protocol::each(field, m.topic, m.partition, m.leader_epoch, m.end);
    }
  };

  ClusterIdentity cluster;
  BrokerId node;
  BrokerEpoch epoch;
  MetadataOffset offset;
  std::vector<Log> logs;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.cluster, m.node, m.epoch, m.offset, m.logs);
  }
};

enum class QuorumStage : std::int8_t {
  fresh,          // It has no member yet.
  bootstrapping,  // Its member is one of the first, and has not been seen to work.
  formed,
  alone,  // It is the only controller, and keeps the metadata in a file.
};

struct QuorumStatusResponse {
  ApiError outcome;
  ClusterIdentity cluster;
  BrokerId node;
  QuorumStage stage{};
  Replicas voters;   // From its settings.
  Replicas members;  // Empty if it cannot tell.
  std::int32_t recoveries = 0;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.outcome, m.cluster, m.node, m.stage, m.voters, m.members, m.recoveries);
  }
};

// A controller with no state asks the other voters whether to bootstrap a cluster or to join one.
struct QuorumStatusRequest {
  static constexpr protocol::Api api = private_api(1, "Greet");  // These names are labels of metrics.
  using Response = QuorumStatusResponse;

  ClusterIdentity cluster;  // Left empty, so that even another cluster's node says who it is.

  static void fields(auto& m, auto& field) { field(m.cluster); }
};

struct JoinQuorumResponse {
  ApiError outcome;
  ClusterIdentity cluster;
  Replicas members;
  std::vector<ControllerChanged> controllers;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.outcome, m.cluster, m.members, m.controllers);
  }
};

// Adds an empty member for the node, in place of any that it had.
struct JoinQuorumRequest {
  static constexpr protocol::Api api = private_api(2, "JoinQuorum");
  using Response = JoinQuorumResponse;

  ClusterIdentity cluster;
  BrokerId node;
  BrokerEpoch epoch;
  Address address;

  static void fields(auto& m, auto& field) { protocol::each(field, m.cluster, m.node, m.epoch, m.address); }
};

// After a successful response, the connection carries bytes to and from that node's etcd member.
struct TunnelRequest {
  static constexpr protocol::Api api = private_api(3, "Tunnel");
  using Response = PeerResponse;

  ClusterIdentity cluster;
  BrokerId to;

  static void fields(auto& m, auto& field) { protocol::each(field, m.cluster, m.to); }
};

struct ReadMetadataResponse {
  ApiError outcome;
  MetadataTail tail;

  static void fields(auto& m, auto& field) { protocol::each(field, m.outcome, m.tail); }
};

struct ReadMetadataRequest {
  static constexpr protocol::Api api = private_api(4, "ReadMetadata");
  using Response = ReadMetadataResponse;

  ClusterIdentity cluster;
  MetadataOffset known;
  std::int32_t wait_ms = 0;

  static void fields(auto& m, auto& field) { protocol::each(field, m.cluster, m.known, m.wait_ms); }
};

struct AppendMetadataResponse {
  ApiError outcome;
  bool stored = false;

  static void fields(auto& m, auto& field) { protocol::each(field, m.outcome, m.stored); }
};

struct AppendMetadataRequest {
  static constexpr protocol::Api api = private_api(5, "AppendMetadata");
  using Response = AppendMetadataResponse;

  ClusterIdentity cluster;
  MetadataOffset known;
  Bytes entry;

  static void fields(auto& m, auto& field) { protocol::each(field, m.cluster, m.known, m.entry); }
};

// A partition's leader asks a transaction's coordinator whether it may take a write.
struct VerifyTxnWriteRequest {
  static constexpr protocol::Api api = private_api(6, "AdmitWrite");
  using Response = PeerResponse;

  ClusterIdentity cluster;
  std::string transactional_id;
  ProducerId producer_id;
  ProducerEpoch producer_epoch;
  TopicPartition partition;
  bool add = false;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.cluster, m.transactional_id, m.producer_id, m.producer_epoch, m.partition, m.add);
  }
};

struct WriteMarkerResponse {
  ApiError outcome;
  std::vector<protocol::ErrorCode> errors;  // One for each target.

  static void fields(auto& m, auto& field) { protocol::each(field, m.outcome, m.errors); }
};

struct WriteMarkerRequest {
  static constexpr protocol::Api api = private_api(7, "WriteMarker");
  using Response = WriteMarkerResponse;

  struct Target {
    TopicPartition name;
    LeaderEpoch leader_epoch;

    static void fields(auto& m, auto& field) { protocol::each(field, m.name, m.leader_epoch); }
  };

  ClusterIdentity cluster;
  records::Marker marker;
  std::int64_t attempt = 0;  // Rises with each request of one coordinator.
  std::vector<Target> targets;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.cluster, m.marker, m.attempt, m.targets);
  }
};

struct FindTransactionsResponse {
  // A partition of __transaction_state that was searched.
  struct Shard {
    std::int32_t partition = 0;
    LeaderEpoch leader_epoch;

    static void fields(auto& m, auto& field) { protocol::each(field, m.partition, m.leader_epoch); }
  };

  struct Found {
    ProducerId producer_id;
    TopicPartition partition;

    static void fields(auto& m, auto& field) { protocol::each(field, m.producer_id, m.partition); }
  };

  ApiError outcome;
  std::vector<Shard> shards;
  std::vector<Found> found;

  static void fields(auto& m, auto& field) { protocol::each(field, m.outcome, m.shards, m.found); }
};

// Asks a transaction coordinator which partitions are in these producers' unfinished transactions.
struct FindTransactionsRequest {
  static constexpr protocol::Api api = private_api(9, "FindTransactions");
  using Response = FindTransactionsResponse;

  ClusterIdentity cluster;
  std::vector<ProducerId> producer_ids;

  static void fields(auto& m, auto& field) { protocol::each(field, m.cluster, m.producer_ids); }
};

struct ReplicaFetchResponse {
  struct PartitionData {
    std::int32_t index = 0;  // In the request.
    protocol::ErrorCode error{};
    Offset start;
    Offset high_watermark;
    LogEnd divergence;  // Known if the follower holds records that the leader does not.
    protocol::Records records;

    static void fields(auto& m, auto& field) {
      protocol::each(field, m.index, m.error, m.start, m.high_watermark, m.divergence, m.records);
    }
  };

  ApiError outcome;
  std::vector<PartitionData> partitions;  // Only those that have changed.

  static void fields(auto& m, auto& field) { protocol::each(field, m.outcome, m.partitions); }
};

// A follower asks for what follows its logs, and so tells their leader how far they go.
struct ReplicaFetchRequest {
  static constexpr protocol::Api api = private_api(8, "FetchCopies");
  using Response = ReplicaFetchResponse;

  struct PartitionFetch {
    Uuid topic;
    std::int32_t partition = 0;
    LeaderEpoch leader_epoch;
    LogEnd end;
    Offset start;
    Offset high_watermark;

    static void fields(auto& m, auto& field) {
      protocol::each(field, m.topic, m.partition, m.leader_epoch, m.end, m.start, m.high_watermark);
    }
  };

  ClusterIdentity cluster;
  BrokerId node;
  BrokerEpoch epoch;
  MetadataOffset offset;
  std::int32_t wait_ms = 0;
  std::int32_t partition_bytes = 0;
  std::int32_t response_bytes = 0;
  std::vector<PartitionFetch> partitions;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.cluster, m.node, m.epoch, m.offset, m.wait_ms, m.partition_bytes,
                   m.response_bytes, m.partitions);
  }
};

}  // namespace twinlog::engine
