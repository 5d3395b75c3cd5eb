#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ConsumerGroupDescribeResponse {
  struct Topic {
    Uuid topic_id;
    std::string topic_name;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_id, m.topic_name, m.partitions); }
  };

  struct Assignment {
    std::vector<Topic> topic_partitions;

    static void fields(auto& m, auto& field) { field(m.topic_partitions); }
  };

  struct Member {
    std::string member_id;
    std::optional<std::string> instance_id;
    std::optional<std::string> rack_id;
    std::int32_t member_epoch = 0;
    std::string client_id;
    std::string client_host;
    std::vector<std::string> subscribed_topic_names;
    std::optional<std::string> subscribed_topic_regex;
    Assignment assignment;
    Assignment target_assignment;
    std::int8_t member_type = -1;

    static void fields(auto& m, auto& field) {
      field(m.member_id);
      field(m.instance_id);
      field(m.rack_id);
      field(m.member_epoch);
      field(m.client_id);
      field(m.client_host);
      field(m.subscribed_topic_names);
      field(m.subscribed_topic_regex);
      field(m.assignment);
      field(m.target_assignment);
      field(m.member_type, since(1));
    }
  };

  struct Group {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::string group_id;
    std::string group_state;
    std::int32_t group_epoch = 0;
    std::int32_t assignment_epoch = 0;
    std::string assignor_name;
    std::vector<Member> members;
    std::int32_t authorized_operations = operations_not_requested;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.error_message, m.group_id, m.group_state, m.group_epoch, m.assignment_epoch,
           m.assignor_name, m.members, m.authorized_operations);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.groups); }
};

struct ConsumerGroupDescribeRequest {
  static constexpr Api api{
      .key = 69, .name = "ConsumerGroupDescribe", .versions = {0, 1}, .flexible_since = 0};
  using Response = ConsumerGroupDescribeResponse;

  std::vector<std::string> group_ids;
  bool include_authorized_operations = false;

  static void fields(auto& m, auto& field) { each(field, m.group_ids, m.include_authorized_operations); }
};

}  // namespace twinlog::protocol
