#pragma once

#include <tuple>

#include "common/protocol/messages/add_offsets_to_txn.h"
#include "common/protocol/messages/add_partitions_to_txn.h"
#include "common/protocol/messages/alter_client_quotas.h"
#include "common/protocol/messages/alter_configs.h"
#include "common/protocol/messages/alter_partition_reassignments.h"
#include "common/protocol/messages/alter_replica_log_dirs.h"
#include "common/protocol/messages/alter_share_group_offsets.h"
#include "common/protocol/messages/alter_user_scram_credentials.h"
#include "common/protocol/messages/api_versions.h"
#include "common/protocol/messages/consumer_group_describe.h"
#include "common/protocol/messages/consumer_group_heartbeat.h"
#include "common/protocol/messages/create_acls.h"
#include "common/protocol/messages/create_partitions.h"
#include "common/protocol/messages/create_topics.h"
#include "common/protocol/messages/delete_acls.h"
#include "common/protocol/messages/delete_groups.h"
#include "common/protocol/messages/delete_records.h"
#include "common/protocol/messages/delete_topics.h"
#include "common/protocol/messages/describe_acls.h"
#include "common/protocol/messages/describe_client_quotas.h"
#include "common/protocol/messages/describe_cluster.h"
#include "common/protocol/messages/describe_configs.h"
#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/describe_log_dirs.h"
#include "common/protocol/messages/describe_producers.h"
#include "common/protocol/messages/describe_quorum.h"
#include "common/protocol/messages/describe_share_group_offsets.h"
#include "common/protocol/messages/describe_topic_partitions.h"
#include "common/protocol/messages/describe_transactions.h"
#include "common/protocol/messages/describe_user_scram_credentials.h"
#include "common/protocol/messages/elect_leaders.h"
#include "common/protocol/messages/end_txn.h"
#include "common/protocol/messages/fetch.h"
#include "common/protocol/messages/find_coordinator.h"
#include "common/protocol/messages/heartbeat.h"
#include "common/protocol/messages/incremental_alter_configs.h"
#include "common/protocol/messages/init_producer_id.h"
#include "common/protocol/messages/join_group.h"
#include "common/protocol/messages/leave_group.h"
#include "common/protocol/messages/list_config_resources.h"
#include "common/protocol/messages/list_groups.h"
#include "common/protocol/messages/list_offsets.h"
#include "common/protocol/messages/list_partition_reassignments.h"
#include "common/protocol/messages/list_transactions.h"
#include "common/protocol/messages/metadata.h"
#include "common/protocol/messages/offset_commit.h"
#include "common/protocol/messages/offset_delete.h"
#include "common/protocol/messages/offset_fetch.h"
#include "common/protocol/messages/offset_for_leader_epoch.h"
#include "common/protocol/messages/produce.h"
#include "common/protocol/messages/read_share_group_state.h"
#include "common/protocol/messages/remove_raft_voter.h"
#include "common/protocol/messages/sasl_authenticate.h"
#include "common/protocol/messages/sasl_handshake.h"
#include "common/protocol/messages/streams_group_describe.h"
#include "common/protocol/messages/streams_group_heartbeat.h"
#include "common/protocol/messages/sync_group.h"
#include "common/protocol/messages/txn_offset_commit.h"
#include "common/protocol/messages/unregister_broker.h"
#include "common/protocol/messages/write_txn_markers.h"

namespace twinlog::protocol {

using AllRequests = std::tuple<
    AddOffsetsToTxnRequest, AddPartitionsToTxnRequest, AlterConfigsRequest,
    AlterPartitionReassignmentsRequest, AlterUserScramCredentialsRequest, ApiVersionsRequest,
    ConsumerGroupDescribeRequest, ConsumerGroupHeartbeatRequest, CreateAclsRequest, CreatePartitionsRequest,
    CreateTopicsRequest, DeleteAclsRequest, DeleteGroupsRequest, DeleteRecordsRequest, DeleteTopicsRequest,
    DescribeAclsRequest, DescribeClusterRequest, DescribeConfigsRequest, DescribeGroupsRequest,
    DescribeLogDirsRequest, DescribeProducersRequest, DescribeQuorumRequest, DescribeShareGroupOffsetsRequest,
    ReadShareGroupStateRequest, DescribeTopicPartitionsRequest, DescribeTransactionsRequest,
    DescribeUserScramCredentialsRequest, ElectLeadersRequest, EndTxnRequest, FetchRequest,
    FindCoordinatorRequest, HeartbeatRequest, IncrementalAlterConfigsRequest, InitProducerIdRequest,
    JoinGroupRequest, LeaveGroupRequest, ListConfigResourcesRequest, ListGroupsRequest, ListOffsetsRequest,
    ListPartitionReassignmentsRequest, ListTransactionsRequest, MetadataRequest, OffsetCommitRequest,
    OffsetDeleteRequest, OffsetFetchRequest, OffsetForLeaderEpochRequest, ProduceRequest,
    RemoveRaftVoterRequest, SaslAuthenticateRequest, SaslHandshakeRequest, SyncGroupRequest,
    TxnOffsetCommitRequest, UnregisterBrokerRequest, AlterReplicaLogDirsRequest,
    AlterShareGroupOffsetsRequest, DescribeClientQuotasRequest, AlterClientQuotasRequest,
    WriteTxnMarkersRequest, StreamsGroupDescribeRequest, StreamsGroupHeartbeatRequest>;

}  // namespace twinlog::protocol
