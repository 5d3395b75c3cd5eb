#include "gateway/routes.h"

#include "common/protocol/messages/alter_client_quotas.h"
#include "common/protocol/messages/alter_configs.h"
#include "common/protocol/messages/alter_partition_reassignments.h"
#include "common/protocol/messages/alter_replica_log_dirs.h"
#include "common/protocol/messages/alter_user_scram_credentials.h"
#include "common/protocol/messages/create_acls.h"
#include "common/protocol/messages/create_partitions.h"
#include "common/protocol/messages/create_topics.h"
#include "common/protocol/messages/delete_acls.h"
#include "common/protocol/messages/delete_groups.h"
#include "common/protocol/messages/delete_topics.h"
#include "common/protocol/messages/describe_acls.h"
#include "common/protocol/messages/describe_client_quotas.h"
#include "common/protocol/messages/describe_configs.h"
#include "common/protocol/messages/describe_groups.h"
#include "common/protocol/messages/describe_log_dirs.h"
#include "common/protocol/messages/describe_user_scram_credentials.h"
#include "common/protocol/messages/elect_leaders.h"
#include "common/protocol/messages/incremental_alter_configs.h"
#include "common/protocol/messages/list_config_resources.h"
#include "common/protocol/messages/list_groups.h"
#include "common/protocol/messages/list_partition_reassignments.h"
#include "common/protocol/messages/offset_delete.h"
#include "common/protocol/messages/streams_group_describe.h"

namespace twinlog::gateway {
namespace {

std::map<std::int16_t, Route> make_routes() {
  constexpr protocol::Version last_deletion_by_name = 5;
  std::vector<Route> all{
      Route{protocol::DeleteTopicsRequest::api, pass_through}.until(last_deletion_by_name)};
  for (const protocol::Api& api : {protocol::AlterClientQuotasRequest::api,
                                   protocol::AlterConfigsRequest::api,
                                   protocol::AlterPartitionReassignmentsRequest::api,
                                   protocol::AlterReplicaLogDirsRequest::api,
                                   protocol::AlterUserScramCredentialsRequest::api,
                                   protocol::CreateAclsRequest::api,
                                   protocol::CreatePartitionsRequest::api,
                                   protocol::CreateTopicsRequest::api,
                                   protocol::DeleteAclsRequest::api,
                                   protocol::DeleteGroupsRequest::api,
                                   protocol::DescribeAclsRequest::api,
                                   protocol::DescribeClientQuotasRequest::api,
                                   protocol::DescribeConfigsRequest::api,
                                   protocol::DescribeGroupsRequest::api,
                                   protocol::DescribeLogDirsRequest::api,
                                   protocol::DescribeUserScramCredentialsRequest::api,
                                   protocol::ElectLeadersRequest::api,
                                   protocol::IncrementalAlterConfigsRequest::api,
                                   protocol::ListConfigResourcesRequest::api,
                                   protocol::ListGroupsRequest::api,
                                   protocol::ListPartitionReassignmentsRequest::api,
                                   protocol::OffsetDeleteRequest::api,
                                   protocol::StreamsGroupDescribeRequest::api})
    all.push_back({api, pass_through});
  for (const auto family : {login_routes, discovery_routes, record_routes, committed_offset_routes,
                            member_routes, transaction_routes})
    std::ranges::move(family(), std::back_inserter(all));
  std::map<std::int16_t, Route> routes;
  for (const Route& route : all) routes[route.api.key] = route;
  return routes;
}

}  // namespace

const Route* find_route(std::int16_t key) {
  static const std::map<std::int16_t, Route> routes = make_routes();
  return mirror::find_in(routes, key);
}

Frame framed(const Bytes& message) {
  std::string size;
  append_big_endian(size, static_cast<std::int32_t>(message.size()));
  return {Bytes{std::move(size)}, message};
}

Task<Frame> pass_through(Relay& relay, Bytes request) {
  const Bytes response = co_await relay.pass_on(request);
  co_return framed(response);
}

}  // namespace twinlog::gateway
