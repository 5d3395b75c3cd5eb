#include "tools/kafka_tools/admin/quorum.h"

#include "common/base/replica_placement.h"
#include "common/io/loop.h"
#include "common/protocol/messages/describe_cluster.h"
#include "common/protocol/messages/describe_quorum.h"
#include "common/protocol/messages/remove_raft_voter.h"
#include "common/protocol/messages/unregister_broker.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::DescribeQuorumResponse;
using protocol::EndpointType;

struct Contact {
  std::shared_ptr<client::Connection> connection;
  std::string cluster_id;
};

// A broker passes these requests on. Of Apache Kafka's controllers, only the active one serves them.
Task<Contact> reach(const QuorumSite& site, Address address) {
  Contact contact;
  contact.connection = co_await client::Connection::open(site.settings, address);
  const protocol::DescribeClusterRequest request{
      .endpoint_type = site.at_controllers ? EndpointType::controller : EndpointType::broker};
  const auto cluster = co_await contact.connection->call(request);
  if (cluster.error_code == protocol::ErrorCode::mismatched_endpoint_type)
    throw Error(
        "{} is a {}", to_string(address),
        site.at_controllers ? "broker: use --bootstrap-server" : "controller: use --bootstrap-controller");
  throw_if_rejected({cluster.error_code, cluster.error_message}, "describe the cluster");
  contact.cluster_id = cluster.cluster_id;
  for (const auto& node : cluster.brokers) {
    if (!site.at_controllers || node.broker_id != cluster.controller_id) continue;
    const Address active{node.host, static_cast<std::uint16_t>(node.port)};
    try {
      if (active != address) contact.connection = co_await client::Connection::open(site.settings, active);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::connection)) throw;
      // The one that responded may know better by now, or say what is wrong.
    }
  }
  co_return contact;
}

Task<Contact> reach_any(const QuorumSite& site) {
  for (const Address& address : site.settings.bootstrap) {
    try {
      co_return co_await reach(site, address);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::connection) || address == site.settings.bootstrap.back()) throw;
    }
  }
  throw Error("give --bootstrap-server or --bootstrap-controller");
}

Task<DescribeQuorumResponse> ask_quorum(const Contact& contact) {
  const protocol::DescribeQuorumRequest request{{{std::string{protocol::metadata_topic}, {{0}}}}};
  const DescribeQuorumResponse quorum = co_await contact.connection->call(request);
  const client::ApiError outcome{quorum.error_code, quorum.error_message};
  if (!outcome.ok()) throw Error("{}", failure_of(outcome, "describe the quorum"));
  if (quorum.topics.empty() || quorum.topics[0].partitions.empty())
    throw Error(ErrorKind::malformed, "the response describes no quorum");
  throw_if_rejected({quorum.topics[0].partitions[0].error_code}, "describe the quorum");
  co_return quorum;
}

std::string ids_of(const std::vector<DescribeQuorumResponse::Replica>& replicas) {
  Replicas ids;
  for (const auto& replica : replicas) ids.push_back(replica.replica_id);
  return to_string(ids);
}

report::Table replication_of(const DescribeQuorumResponse& quorum) {
  const DescribeQuorumResponse::Partition& log = quorum.topics[0].partitions[0];
  report::Table table{"nodes"};
  for (const auto& [replicas, role] :
       {std::pair{&log.current_voters, "follower"}, std::pair{&log.observers, "observer"}}) {
    for (const auto& replica : *replicas) {
      const auto node =
          std::ranges::find(quorum.nodes, replica.replica_id, &DescribeQuorumResponse::Node::node_id);
      report::Cell address;
      if (node != quorum.nodes.end() && !node->listeners.empty())
        address = to_string(Address{node->listeners[0].host, node->listeners[0].port});
      const Offset end = replica.log_end_offset;
      table.add({{"node", replica.replica_id},
                 {"role", replica.replica_id == log.leader_id ? "leader" : role},
                 {"address", address},
                 {"position", end},
                 {"lag", end.known() ? report::Cell{std::max<std::int64_t>(log.high_watermark - end, 0)}
                                     : report::Cell{}},
                 {"last_heard", replica.last_fetch_timestamp}});
    }
  }
  return table;
}

Task<> describe(const QuorumSite& site, QuorumView view, report::Report& output) {
  const Contact contact = co_await reach_any(site);
  const DescribeQuorumResponse quorum = co_await ask_quorum(contact);
  const DescribeQuorumResponse::Partition& log = quorum.topics[0].partitions[0];
  report::Table status{"quorum"};
  status.add({{"cluster_id", contact.cluster_id},
              {"leader", log.leader_id},
              {"epoch", log.leader_epoch},
              {"position", log.high_watermark},
              {"voters", ids_of(log.current_voters)},
              {"observers", ids_of(log.observers)}});
  output.tables.push_back(view == QuorumView::status ? status : replication_of(quorum));
}

Task<> remove(const QuorumSite& site, BrokerId id) {
  const Contact contact = co_await reach_any(site);
  const DescribeQuorumResponse quorum = co_await ask_quorum(contact);
  protocol::RemoveRaftVoterRequest request{contact.cluster_id, id};
  for (const auto& voter : quorum.topics[0].partitions[0].current_voters) {
    if (voter.replica_id == id) request.voter_directory_id = voter.replica_directory_id;
  }
  const auto response = co_await contact.connection->call(request);
  const client::ApiError outcome{response.error_code, response.error_message};
  if (!outcome.ok()) throw Error("{}", failure_of(outcome, fmt::format("remove controller {}", id.value)));
}

Task<> unregister(const QuorumSite& site, BrokerId id) {
  const Contact contact = co_await reach_any(site);
  const protocol::UnregisterBrokerRequest request{id};
  const auto response = co_await contact.connection->call(request);
  const client::ApiError outcome{response.error_code, response.error_message};
  if (!outcome.ok()) throw Error("{}", failure_of(outcome, fmt::format("unregister broker {}", id.value)));
}

}  // namespace

report::Report describe_quorum(const QuorumSite& site, QuorumView view) {
  report::Report output;
  io::run_to_end(describe(site, view, output));
  return output;
}

report::Report remove_controller(const QuorumSite& site, BrokerId id) {
  io::run_to_end(remove(site, id));
  return {
      .summary = fmt::format(
          "Controller {} has been removed. Started again as a controller, it would join anew.", id.value)};
}

report::Report unregister_broker(const QuorumSite& site, BrokerId id) {
  io::run_to_end(unregister(site, id));
  return {.summary = fmt::format("Broker {} has been unregistered.", id.value)};
}

}  // namespace twinlog::mirror::admin
