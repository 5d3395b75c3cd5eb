#include "common/protocol/error_code.h"

#include <algorithm>
#include <array>

namespace twinlog::protocol {
namespace {

using enum ErrorCode;

struct Description {
  ErrorCode code{};
  std::string_view name;
  bool retriable = false;
};

constexpr bool retry = true;

constexpr auto descriptions = std::to_array<Description>({
    {unknown_server_error, "UNKNOWN_SERVER_ERROR"},
    {none, "NONE"},
    {offset_out_of_range, "OFFSET_OUT_OF_RANGE"},
    {corrupt_message, "CORRUPT_MESSAGE", retry},
    {unknown_topic_or_partition, "UNKNOWN_TOPIC_OR_PARTITION", retry},
    {invalid_fetch_size, "INVALID_FETCH_SIZE"},
    {leader_not_available, "LEADER_NOT_AVAILABLE", retry},
    {not_leader_or_follower, "NOT_LEADER_OR_FOLLOWER", retry},
    {request_timed_out, "REQUEST_TIMED_OUT", retry},
    {broker_not_available, "BROKER_NOT_AVAILABLE"},
    {replica_not_available, "REPLICA_NOT_AVAILABLE", retry},
    {message_too_large, "MESSAGE_TOO_LARGE"},
    {stale_controller_epoch, "STALE_CONTROLLER_EPOCH"},
    {offset_metadata_too_large, "OFFSET_METADATA_TOO_LARGE"},
    {network_exception, "NETWORK_EXCEPTION", retry},
    {coordinator_load_in_progress, "COORDINATOR_LOAD_IN_PROGRESS", retry},
    {coordinator_not_available, "COORDINATOR_NOT_AVAILABLE", retry},
    {not_coordinator, "NOT_COORDINATOR", retry},
    {invalid_topic_exception, "INVALID_TOPIC_EXCEPTION"},
    {record_list_too_large, "RECORD_LIST_TOO_LARGE"},
    {not_enough_replicas, "NOT_ENOUGH_REPLICAS", retry},
    {not_enough_replicas_after_append, "NOT_ENOUGH_REPLICAS_AFTER_APPEND", retry},
    {invalid_required_acks, "INVALID_REQUIRED_ACKS"},
    {illegal_generation, "ILLEGAL_GENERATION"},
    {inconsistent_group_protocol, "INCONSISTENT_GROUP_PROTOCOL"},
    {invalid_group_id, "INVALID_GROUP_ID"},
    {unknown_member_id, "UNKNOWN_MEMBER_ID"},
    {invalid_session_timeout, "INVALID_SESSION_TIMEOUT"},
    {rebalance_in_progress, "REBALANCE_IN_PROGRESS"},
    {invalid_commit_offset_size, "INVALID_COMMIT_OFFSET_SIZE"},
    {topic_authorization_failed, "TOPIC_AUTHORIZATION_FAILED"},
    {group_authorization_failed, "GROUP_AUTHORIZATION_FAILED"},
    {cluster_authorization_failed, "CLUSTER_AUTHORIZATION_FAILED"},
    {invalid_timestamp, "INVALID_TIMESTAMP"},
    {unsupported_sasl_mechanism, "UNSUPPORTED_SASL_MECHANISM"},
    {illegal_sasl_state, "ILLEGAL_SASL_STATE"},
    {unsupported_version, "UNSUPPORTED_VERSION"},
    {topic_already_exists, "TOPIC_ALREADY_EXISTS"},
    {invalid_partitions, "INVALID_PARTITIONS"},
    {invalid_replication_factor, "INVALID_REPLICATION_FACTOR"},
    {invalid_replica_assignment, "INVALID_REPLICA_ASSIGNMENT"},
    {invalid_config, "INVALID_CONFIG"},
    {not_controller, "NOT_CONTROLLER", retry},
    {invalid_request, "INVALID_REQUEST"},
    {unsupported_for_message_format, "UNSUPPORTED_FOR_MESSAGE_FORMAT"},
    {policy_violation, "POLICY_VIOLATION"},
    {out_of_order_sequence_number, "OUT_OF_ORDER_SEQUENCE_NUMBER"},
    {duplicate_sequence_number, "DUPLICATE_SEQUENCE_NUMBER"},
    {invalid_producer_epoch, "INVALID_PRODUCER_EPOCH"},
    {invalid_txn_state, "INVALID_TXN_STATE"},
    {invalid_producer_id_mapping, "INVALID_PRODUCER_ID_MAPPING"},
    {invalid_transaction_timeout, "INVALID_TRANSACTION_TIMEOUT"},
    {concurrent_transactions, "CONCURRENT_TRANSACTIONS", retry},
    {transaction_coordinator_fenced, "TRANSACTION_COORDINATOR_FENCED"},
    {transactional_id_authorization_failed, "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"},
    {security_disabled, "SECURITY_DISABLED"},
    {operation_not_attempted, "OPERATION_NOT_ATTEMPTED"},
    {kafka_storage_error, "KAFKA_STORAGE_ERROR", retry},
    {log_dir_not_found, "LOG_DIR_NOT_FOUND"},
    {sasl_authentication_failed, "SASL_AUTHENTICATION_FAILED"},
    {unknown_producer_id, "UNKNOWN_PRODUCER_ID"},
    {reassignment_in_progress, "REASSIGNMENT_IN_PROGRESS"},
    {delegation_token_auth_disabled, "DELEGATION_TOKEN_AUTH_DISABLED"},
    {delegation_token_not_found, "DELEGATION_TOKEN_NOT_FOUND"},
    {delegation_token_owner_mismatch, "DELEGATION_TOKEN_OWNER_MISMATCH"},
    {delegation_token_request_not_allowed, "DELEGATION_TOKEN_REQUEST_NOT_ALLOWED"},
    {delegation_token_authorization_failed, "DELEGATION_TOKEN_AUTHORIZATION_FAILED"},
    {delegation_token_expired, "DELEGATION_TOKEN_EXPIRED"},
    {invalid_principal_type, "INVALID_PRINCIPAL_TYPE"},
    {non_empty_group, "NON_EMPTY_GROUP"},
    {group_id_not_found, "GROUP_ID_NOT_FOUND"},
    {fetch_session_id_not_found, "FETCH_SESSION_ID_NOT_FOUND", retry},
    {invalid_fetch_session_epoch, "INVALID_FETCH_SESSION_EPOCH", retry},
    {listener_not_found, "LISTENER_NOT_FOUND", retry},
    {topic_deletion_disabled, "TOPIC_DELETION_DISABLED"},
    {fenced_leader_epoch, "FENCED_LEADER_EPOCH", retry},
    {unknown_leader_epoch, "UNKNOWN_LEADER_EPOCH", retry},
    {unsupported_compression_type, "UNSUPPORTED_COMPRESSION_TYPE"},
    {stale_broker_epoch, "STALE_BROKER_EPOCH"},
    {offset_not_available, "OFFSET_NOT_AVAILABLE", retry},
    {member_id_required, "MEMBER_ID_REQUIRED"},
    {preferred_leader_not_available, "PREFERRED_LEADER_NOT_AVAILABLE", retry},
    {group_max_size_reached, "GROUP_MAX_SIZE_REACHED"},
    {fenced_instance_id, "FENCED_INSTANCE_ID"},
    {eligible_leaders_not_available, "ELIGIBLE_LEADERS_NOT_AVAILABLE", retry},
    {election_not_needed, "ELECTION_NOT_NEEDED", retry},
    {no_reassignment_in_progress, "NO_REASSIGNMENT_IN_PROGRESS"},
    {group_subscribed_to_topic, "GROUP_SUBSCRIBED_TO_TOPIC"},
    {invalid_record, "INVALID_RECORD"},
    {unstable_offset_commit, "UNSTABLE_OFFSET_COMMIT", retry},
    {throttling_quota_exceeded, "THROTTLING_QUOTA_EXCEEDED", retry},
    {producer_fenced, "PRODUCER_FENCED"},
    {resource_not_found, "RESOURCE_NOT_FOUND"},
    {duplicate_resource, "DUPLICATE_RESOURCE"},
    {unacceptable_credential, "UNACCEPTABLE_CREDENTIAL"},
    {inconsistent_voter_set, "INCONSISTENT_VOTER_SET"},
    {invalid_update_version, "INVALID_UPDATE_VERSION"},
    {feature_update_failed, "FEATURE_UPDATE_FAILED"},
    {principal_deserialization_failure, "PRINCIPAL_DESERIALIZATION_FAILURE"},
    {snapshot_not_found, "SNAPSHOT_NOT_FOUND"},
    {position_out_of_range, "POSITION_OUT_OF_RANGE"},
    {unknown_topic_id, "UNKNOWN_TOPIC_ID", retry},
    {duplicate_broker_registration, "DUPLICATE_BROKER_REGISTRATION"},
    {broker_id_not_registered, "BROKER_ID_NOT_REGISTERED"},
    {inconsistent_topic_id, "INCONSISTENT_TOPIC_ID", retry},
    {inconsistent_cluster_id, "INCONSISTENT_CLUSTER_ID"},
    {transactional_id_not_found, "TRANSACTIONAL_ID_NOT_FOUND"},
    {fetch_session_topic_id_error, "FETCH_SESSION_TOPIC_ID_ERROR", retry},
    {ineligible_replica, "INELIGIBLE_REPLICA"},
    {new_leader_elected, "NEW_LEADER_ELECTED"},
    {offset_moved_to_tiered_storage, "OFFSET_MOVED_TO_TIERED_STORAGE"},
    {fenced_member_epoch, "FENCED_MEMBER_EPOCH"},
    {unreleased_instance_id, "UNRELEASED_INSTANCE_ID"},
    {unsupported_assignor, "UNSUPPORTED_ASSIGNOR"},
    {stale_member_epoch, "STALE_MEMBER_EPOCH"},
    {mismatched_endpoint_type, "MISMATCHED_ENDPOINT_TYPE"},
    {unsupported_endpoint_type, "UNSUPPORTED_ENDPOINT_TYPE"},
    {unknown_controller_id, "UNKNOWN_CONTROLLER_ID"},
    {unknown_subscription_id, "UNKNOWN_SUBSCRIPTION_ID"},
    {telemetry_too_large, "TELEMETRY_TOO_LARGE"},
    {invalid_registration, "INVALID_REGISTRATION"},
    {transaction_abortable, "TRANSACTION_ABORTABLE"},
    {invalid_record_state, "INVALID_RECORD_STATE"},
    {share_session_not_found, "SHARE_SESSION_NOT_FOUND", retry},
    {invalid_share_session_epoch, "INVALID_SHARE_SESSION_EPOCH", retry},
    {fenced_state_epoch, "FENCED_STATE_EPOCH"},
    {invalid_voter_key, "INVALID_VOTER_KEY"},
    {duplicate_voter, "DUPLICATE_VOTER"},
    {voter_not_found, "VOTER_NOT_FOUND"},
    {invalid_regular_expression, "INVALID_REGULAR_EXPRESSION"},
    {rebootstrap_required, "REBOOTSTRAP_REQUIRED"},
    {streams_invalid_topology, "STREAMS_INVALID_TOPOLOGY"},
    {streams_invalid_topology_epoch, "STREAMS_INVALID_TOPOLOGY_EPOCH"},
    {streams_topology_fenced, "STREAMS_TOPOLOGY_FENCED"},
    {share_session_limit_reached, "SHARE_SESSION_LIMIT_REACHED", retry},
});
static_assert(std::ranges::is_sorted(descriptions, {}, &Description::code));

Description describe(ErrorCode code) {
  const auto* found = std::ranges::lower_bound(descriptions, code, {}, &Description::code);
  return found != descriptions.end() && found->code == code ? *found
                                                            : Description{code, "UNKNOWN_ERROR_CODE"};
}

}  // namespace

std::string_view name(ErrorCode code) { return describe(code).name; }

bool retriable(ErrorCode code) { return describe(code).retriable; }

}  // namespace twinlog::protocol
