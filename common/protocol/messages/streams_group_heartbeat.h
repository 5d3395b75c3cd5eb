#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct StreamsGroupHeartbeatResponse {
  struct Status {
    StreamsStatus status_code{};
    std::string status_detail;

    static void fields(auto& m, auto& field) { each(field, m.status_code, m.status_detail); }
  };

  struct TaskIds {
    std::string subtopology_id;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.subtopology_id, m.partitions); }
  };

  struct Endpoint {
    std::string host;
    std::uint16_t port = 0;

    static void fields(auto& m, auto& field) { each(field, m.host, m.port); }
  };

  struct Topic {
    std::string topic;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic, m.partitions); }
  };

  struct EndpointToPartitions {
    Endpoint user_endpoint;
    std::vector<Topic> active_partitions;
    std::vector<Topic> standby_partitions;

    static void fields(auto& m, auto& field) {
      each(field, m.user_endpoint, m.active_partitions, m.standby_partitions);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::string member_id;
  std::int32_t member_epoch = 0;
  std::int32_t heartbeat_interval_ms = 0;
  std::int32_t acceptable_recovery_lag = 0;
  std::int32_t task_offset_interval_ms = 0;
  std::optional<std::vector<Status>> status;
  std::optional<std::vector<TaskIds>> active_tasks;
  std::optional<std::vector<TaskIds>> standby_tasks;
  std::optional<std::vector<TaskIds>> warmup_tasks;
  std::int32_t endpoint_information_epoch = 0;
  std::optional<std::vector<EndpointToPartitions>> partitions_by_user_endpoint;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.member_id, m.member_epoch,
         m.heartbeat_interval_ms, m.acceptable_recovery_lag, m.task_offset_interval_ms, m.status,
         m.active_tasks, m.standby_tasks, m.warmup_tasks, m.endpoint_information_epoch,
         m.partitions_by_user_endpoint);
  }
};

struct StreamsGroupHeartbeatRequest {
  static constexpr Api api{
      .key = 88, .name = "StreamsGroupHeartbeat", .versions = {0, 0}, .flexible_since = 0};
  using Response = StreamsGroupHeartbeatResponse;

  struct KeyValue {
    std::string key;
    std::string value;

    friend bool operator==(const KeyValue&, const KeyValue&) = default;
    static void fields(auto& m, auto& field) { each(field, m.key, m.value); }
  };

  struct TopicInfo {
    std::string name;
    std::int32_t partitions = 0;
    std::int16_t replication_factor = 0;
    std::vector<KeyValue> topic_configs;

    friend bool operator==(const TopicInfo&, const TopicInfo&) = default;
    static void fields(auto& m, auto& field) {
      each(field, m.name, m.partitions, m.replication_factor, m.topic_configs);
    }
  };

  struct CopartitionGroup {
    std::vector<std::int16_t> source_topics;
    std::vector<std::int16_t> source_topic_regex;
    std::vector<std::int16_t> repartition_source_topics;

    friend bool operator==(const CopartitionGroup&, const CopartitionGroup&) = default;
    static void fields(auto& m, auto& field) {
      each(field, m.source_topics, m.source_topic_regex, m.repartition_source_topics);
    }
  };

  struct Subtopology {
    std::string subtopology_id;
    std::vector<std::string> source_topics;
    std::vector<std::string> source_topic_regex;
    std::vector<TopicInfo> state_changelog_topics;
    std::vector<std::string> repartition_sink_topics;
    std::vector<TopicInfo> repartition_source_topics;
    std::vector<CopartitionGroup> copartition_groups;

    friend bool operator==(const Subtopology&, const Subtopology&) = default;
    static void fields(auto& m, auto& field) {
      each(field, m.subtopology_id, m.source_topics, m.source_topic_regex, m.state_changelog_topics,
           m.repartition_sink_topics, m.repartition_source_topics, m.copartition_groups);
    }
  };

  struct Topology {
    std::int32_t epoch = 0;
    std::vector<Subtopology> subtopologies;

    friend bool operator==(const Topology&, const Topology&) = default;
    static void fields(auto& m, auto& field) { each(field, m.epoch, m.subtopologies); }
  };

  struct TaskIds {
    std::string subtopology_id;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.subtopology_id, m.partitions); }
  };

  struct Endpoint {
    std::string host;
    std::uint16_t port = 0;

    friend bool operator==(const Endpoint&, const Endpoint&) = default;
    static void fields(auto& m, auto& field) { each(field, m.host, m.port); }
  };

  struct TaskOffset {
    std::string subtopology_id;
    std::int32_t partition = 0;
    Offset offset;

    static void fields(auto& m, auto& field) { each(field, m.subtopology_id, m.partition, m.offset); }
  };

  std::string group_id;
  std::string member_id;
  std::int32_t member_epoch = 0;
  std::int32_t endpoint_information_epoch = 0;
  std::optional<std::string> instance_id;
  std::optional<std::string> rack_id;
  std::int32_t rebalance_timeout_ms = -1;
  std::optional<Topology> topology;
  std::optional<std::vector<TaskIds>> active_tasks;
  std::optional<std::vector<TaskIds>> standby_tasks;
  std::optional<std::vector<TaskIds>> warmup_tasks;
  std::optional<std::string> process_id;
  std::optional<Endpoint> user_endpoint;
  std::optional<std::vector<KeyValue>> client_tags;
  std::optional<std::vector<TaskOffset>> task_offsets;
  std::optional<std::vector<TaskOffset>> task_end_offsets;
  bool shutdown_application = false;

  static void fields(auto& m, auto& field) {
    each(field, m.group_id, m.member_id, m.member_epoch, m.endpoint_information_epoch, m.instance_id,
         m.rack_id, m.rebalance_timeout_ms, m.topology, m.active_tasks, m.standby_tasks, m.warmup_tasks,
         m.process_id, m.user_endpoint, m.client_tags, m.task_offsets, m.task_end_offsets,
         m.shutdown_application);
  }
};

}  // namespace twinlog::protocol
