#pragma once

// Names that Kafka's brokers and tools have fixed.

#include <array>
#include <string_view>
#include <utility>

#include "common/protocol/enums.h"

namespace twinlog::protocol {

inline constexpr auto operation_names = std::to_array<std::pair<AclOperation, std::string_view>>({
    {AclOperation::all, "All"},
    {AclOperation::read, "Read"},
    {AclOperation::write, "Write"},
    {AclOperation::create, "Create"},
    {AclOperation::remove, "Delete"},
    {AclOperation::alter, "Alter"},
    {AclOperation::describe, "Describe"},
    {AclOperation::cluster_action, "ClusterAction"},
    {AclOperation::describe_configs, "DescribeConfigs"},
    {AclOperation::alter_configs, "AlterConfigs"},
    {AclOperation::idempotent_write, "IdempotentWrite"},
    {AclOperation::create_tokens, "CreateTokens"},
    {AclOperation::describe_tokens, "DescribeTokens"},
    {AclOperation::two_phase_commit, "TwoPhaseCommit"},
});

constexpr bool is_brokers_own(std::string_view topic) {
  return topic == "__consumer_offsets" || topic == "__transaction_state" || topic == "__share_group_state";
}

}  // namespace twinlog::protocol
