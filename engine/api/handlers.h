#pragma once

#include <vector>

#include "engine/api/handler.h"

namespace twinlog::engine {

// Every API that the engine serves, and so advertises, in the order of their keys.
const std::vector<Handler>& handlers();

// Null for an API that is not served.
const Handler* find_handler(std::int16_t key);
// Serves a connection to a listener with those roles.
std::unique_ptr<server::RequestHandler> make_request_handler(Broker& broker, unsigned roles,
                                                             server::Session& session);

// Connections.
Handler api_versions_handler();
Handler sasl_handshake_handler();
Handler sasl_authenticate_handler();

// The cluster and its topics.
Handler metadata_handler();
Handler describe_cluster_handler();
Handler describe_topic_partitions_handler();
Handler find_coordinator_handler();
Handler create_topics_handler();
Handler create_partitions_handler();
Handler delete_topics_handler();

// Replicas and nodes.
Handler alter_partition_reassignments_handler();
Handler list_partition_reassignments_handler();
Handler elect_leaders_handler();
Handler unregister_broker_handler();
Handler describe_quorum_handler();
Handler remove_raft_voter_handler();

// Between the engine's own nodes.
std::vector<Handler> broker_peer_handlers();
std::vector<Handler> controller_peer_handlers();

// Configs and ACLs.
Handler describe_configs_handler();
Handler alter_configs_handler();
Handler incremental_alter_configs_handler();
Handler list_config_resources_handler();
Handler describe_acls_handler();
Handler create_acls_handler();
Handler delete_acls_handler();
Handler describe_user_scram_credentials_handler();
Handler alter_user_scram_credentials_handler();

// Records.
Handler produce_handler();
Handler fetch_handler();
Handler list_offsets_handler();
Handler delete_records_handler();
Handler offset_for_leader_epoch_handler();
Handler describe_log_dirs_handler();
Handler describe_producers_handler();

// Transactions.
Handler init_producer_id_handler();
Handler add_partitions_to_txn_handler();
Handler add_offsets_to_txn_handler();
Handler end_txn_handler();
Handler write_txn_markers_handler();
Handler describe_transactions_handler();
Handler list_transactions_handler();

// Groups.
Handler join_group_handler();
Handler sync_group_handler();
Handler heartbeat_handler();
Handler leave_group_handler();
Handler consumer_group_heartbeat_handler();
Handler consumer_group_describe_handler();
Handler describe_groups_handler();
Handler list_groups_handler();
Handler delete_groups_handler();
Handler offset_commit_handler();
Handler offset_fetch_handler();
Handler offset_delete_handler();
Handler txn_offset_commit_handler();

}  // namespace twinlog::engine
