#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

// The request and the response name this topic, with partition 0.
inline constexpr std::string_view metadata_topic = "__cluster_metadata";

struct DescribeQuorumResponse {
  struct Replica {
    BrokerId replica_id;
    Uuid replica_directory_id;
    Offset log_end_offset;
    Timestamp last_fetch_timestamp = no_timestamp;
    Timestamp last_caught_up_timestamp = no_timestamp;

    static void fields(auto& m, auto& field) {
      field(m.replica_id);
      field(m.replica_directory_id, since(2));
      field(m.log_end_offset);
      field(m.last_fetch_timestamp, since(1));
      field(m.last_caught_up_timestamp, since(1));
    }
  };

  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    BrokerId leader_id;
    LeaderEpoch leader_epoch;
    Offset high_watermark;
    std::vector<Replica> current_voters;
    std::vector<Replica> observers;

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
      field(m.error_message, since(2));
      field(m.leader_id);
      field(m.leader_epoch);
      field(m.high_watermark);
      field(m.current_voters);
      field(m.observers);
    }
  };

  struct Topic {
    std::string topic_name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partitions); }
  };

  struct Listener {
    std::string name;
    std::string host;
    std::uint16_t port = 0;

    static void fields(auto& m, auto& field) { each(field, m.name, m.host, m.port); }
  };

  struct Node {
    BrokerId node_id;
    std::vector<Listener> listeners;

    static void fields(auto& m, auto& field) { each(field, m.node_id, m.listeners); }
  };

  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::vector<Topic> topics;
  std::vector<Node> nodes;

  static void fields(auto& m, auto& field) {
    field(m.error_code);
    field(m.error_message, since(2));
    field(m.topics);
    field(m.nodes, since(2));
  }
};

struct DescribeQuorumRequest {
  static constexpr Api api{.key = 55, .name = "DescribeQuorum", .versions = {0, 2}, .flexible_since = 0};
  using Response = DescribeQuorumResponse;

  struct Partition {
    std::int32_t partition_index = 0;

    static void fields(auto& m, auto& field) { field(m.partition_index); }
  };

  struct Topic {
    std::string topic_name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partitions); }
  };

  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) { field(m.topics); }
};

}  // namespace twinlog::protocol
