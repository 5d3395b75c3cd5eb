#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ConsumerGroupHeartbeatResponse {
  struct Topic {
    Uuid topic_id;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_id, m.partitions); }
  };

  struct Assignment {
    std::vector<Topic> topic_partitions;

    static void fields(auto& m, auto& field) { field(m.topic_partitions); }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::optional<std::string> member_id;
  std::int32_t member_epoch = 0;
  std::int32_t heartbeat_interval_ms = 0;
  std::optional<Assignment> assignment;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.member_id, m.member_epoch,
         m.heartbeat_interval_ms, m.assignment);
  }
};

struct ConsumerGroupHeartbeatRequest {
  static constexpr Api api{
      .key = 68, .name = "ConsumerGroupHeartbeat", .versions = {0, 1}, .flexible_since = 0};
  using Response = ConsumerGroupHeartbeatResponse;

  struct Topic {
    Uuid topic_id;
    std::vector<std::int32_t> partitions;

    static void fields(auto& m, auto& field) { each(field, m.topic_id, m.partitions); }
  };

  std::string group_id;
  std::string member_id;
  std::int32_t member_epoch = 0;
  std::optional<std::string> instance_id;
  std::optional<std::string> rack_id;
  std::int32_t rebalance_timeout_ms = -1;
  std::optional<std::vector<std::string>> subscribed_topic_names;
  std::optional<std::string> subscribed_topic_regex;
  std::optional<std::string> server_assignor;
  std::optional<std::vector<Topic>> topic_partitions;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.member_id);
    field(m.member_epoch);
    field(m.instance_id);
    field(m.rack_id);
    field(m.rebalance_timeout_ms);
    field(m.subscribed_topic_names);
    field(m.subscribed_topic_regex, since(1));
    field(m.server_assignor);
    field(m.topic_partitions);
  }
};

}  // namespace twinlog::protocol
