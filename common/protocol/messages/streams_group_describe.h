#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct StreamsGroupDescribeResponse {
  struct KeyValue {
    std::string key;
    std::string value;

    static void fields(auto& m, auto& field) { each(field, m.key, m.value); }
  };

  struct TopicInfo {
    std::string name;
    std::int32_t partitions = 0;
    std::int16_t replication_factor = 0;
    std::vector<KeyValue> topic_configs;

    static void fields(auto& m, auto& field) {
      each(field, m.name, m.partitions, m.replication_factor, m.topic_configs);
    }
  };

  struct Subtopology {
    std::string subtopology_id;
    std::vector<std::string> source_topics;
    std::vector<std::string> repartition_sink_topics;
    std::vector<TopicInfo> state_changelog_topics;
    std::vector<TopicInfo> repartition_source_topics;

    static void fields(auto& m, auto& field) {
      each(field, m.subtopology_id, m.source_topics, m.repartition_sink_topics, m.state_changelog_topics,
           m.repartition_source_topics);
    }
  };

  struct Topology {
    std::int32_t epoch = 0;
    std::optional<std::vector<Subtopology>> subtopologies;

    static void fields(auto& m, auto& field) { each(field, m.epoch, m.subtopologies); }
  };

  struct Endpoint {
    std::string host;
    std::uint16_t port = 0;

    static void fields(auto& m, auto& field) { each(field, m.host, m.port); }
  };

  struct TaskOffset {
    std::string subtopology_id;
    std::int32_t partition = 0;
    Offset offset;

    static void fields(auto& m, auto& field) { each(field, m.subtopology_id, m.partition, m.offset); }
  };

  struct TaskIds {
    std::string subtopology_id;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.subtopology_id, m.partitions); }
  };

  struct Assignment {
    std::vector<TaskIds> active_tasks;
    std::vector<TaskIds> standby_tasks;
    std::vector<TaskIds> warmup_tasks;

    static void fields(auto& m, auto& field) { each(field, m.active_tasks, m.standby_tasks, m.warmup_tasks); }
  };

  struct Member {
    std::string member_id;
    std::int32_t member_epoch = 0;
    std::optional<std::string> instance_id;
    std::optional<std::string> rack_id;
    std::string client_id;
    std::string client_host;
    std::int32_t topology_epoch = 0;
    std::string process_id;
    std::optional<Endpoint> user_endpoint;
    std::vector<KeyValue> client_tags;
    std::vector<TaskOffset> task_offsets;
    std::vector<TaskOffset> task_end_offsets;
    Assignment assignment;
    Assignment target_assignment;
    bool is_classic = false;

    static void fields(auto& m, auto& field) {
      each(field, m.member_id, m.member_epoch, m.instance_id, m.rack_id, m.client_id, m.client_host,
           m.topology_epoch, m.process_id, m.user_endpoint, m.client_tags, m.task_offsets, m.task_end_offsets,
           m.assignment, m.target_assignment, m.is_classic);
    }
  };

  struct Group {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::string group_id;
    std::string group_state;
    std::int32_t group_epoch = 0;
    std::int32_t assignment_epoch = 0;
    std::optional<Topology> topology;
    std::vector<Member> members;
    std::int32_t authorized_operations = operations_not_requested;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.error_message, m.group_id, m.group_state, m.group_epoch, m.assignment_epoch,
           m.topology, m.members, m.authorized_operations);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.groups); }
};

struct StreamsGroupDescribeRequest {
  static constexpr Api api{
      .key = 89, .name = "StreamsGroupDescribe", .versions = {0, 0}, .flexible_since = 0};
  using Response = StreamsGroupDescribeResponse;

  std::vector<std::string> group_ids;
  bool include_authorized_operations = false;

  static void fields(auto& m, auto& field) { each(field, m.group_ids, m.include_authorized_operations); }
};

}  // namespace twinlog::protocol
