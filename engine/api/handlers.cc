#include "engine/api/handlers.h"

#include <algorithm>
#include "engine/api/broker.h"

namespace twinlog::engine {
namespace {

std::int16_t key_of(const Handler& handler) { return handler.api.key; }

std::vector<Handler> make_handlers() {
  constexpr unsigned everybody = ListenerRole::clients | ListenerRole::controllers;
  std::vector<Handler> all{
      api_versions_handler().for_roles(everybody),
      sasl_handshake_handler().for_roles(everybody),
      sasl_authenticate_handler().for_roles(everybody),
      describe_cluster_handler().for_roles(everybody),
      describe_quorum_handler().for_roles(everybody),
      remove_raft_voter_handler().for_roles(everybody),
      unregister_broker_handler().for_roles(everybody),
      alter_partition_reassignments_handler(),
      elect_leaders_handler(),
      metadata_handler(),
      describe_topic_partitions_handler(),
      find_coordinator_handler(),
      create_topics_handler(),
      create_partitions_handler(),
      delete_topics_handler(),
      list_partition_reassignments_handler(),
      describe_configs_handler(),
      alter_configs_handler(),
      incremental_alter_configs_handler(),
      list_config_resources_handler(),
      describe_acls_handler(),
      create_acls_handler(),
      delete_acls_handler(),
      produce_handler(),
      fetch_handler(),
      list_offsets_handler(),
      delete_records_handler(),
      offset_for_leader_epoch_handler(),
      describe_log_dirs_handler(),
      describe_producers_handler(),
      init_producer_id_handler(),
      add_partitions_to_txn_handler(),
      add_offsets_to_txn_handler(),
      end_txn_handler(),
      write_txn_markers_handler(),
      describe_transactions_handler(),
      list_transactions_handler(),
      join_group_handler(),
      sync_group_handler(),
      heartbeat_handler(),
      leave_group_handler(),
      consumer_group_heartbeat_handler(),
      consumer_group_describe_handler(),
      describe_groups_handler(),
      list_groups_handler(),
      delete_groups_handler(),
      offset_commit_handler(),
      offset_fetch_handler(),
      offset_delete_handler(),
      txn_offset_commit_handler(),
      describe_user_scram_credentials_handler(),
      alter_user_scram_credentials_handler(),
  };
  for (const std::vector<Handler>& more : {broker_peer_handlers(), controller_peer_handlers()})
    all.insert(all.end(), more.begin(), more.end());
  std::ranges::sort(all, {}, key_of);
  return all;
}

class Dispatcher final : public server::RequestHandler {
 public:
  Dispatcher(Broker& broker, unsigned roles, server::Session& session)
      : context_{broker, broker.metadata, session, roles} {}

  [[nodiscard]] const protocol::Api* find_api(std::int16_t key) const override {
    const Handler* handler = find_handler(key);
    return handler != nullptr && (handler->roles & context_.roles) != 0 ? &handler->api : nullptr;
  }

  Task<Frame> handle(Bytes request, const protocol::RequestHeader& header) override {
    ++context_.broker.request_counts[header.api_key];
    context_.version = header.version;
    context_.client_id = header.client_id.value_or("");
    return find_handler(header.api_key)->serve(std::move(request), header, context_);
  }

 private:
  RequestContext context_;
};

}  // namespace

const std::vector<Handler>& handlers() {
  static const std::vector<Handler> all = make_handlers();
  return all;
}

const Handler* find_handler(std::int16_t key) {
  const auto found = std::ranges::lower_bound(handlers(), key, {}, key_of);
  return found != handlers().end() && key_of(*found) == key ? &*found : nullptr;
}

std::unique_ptr<server::RequestHandler> make_request_handler(Broker& broker, unsigned roles,
                                                             server::Session& session) {
  return std::make_unique<Dispatcher>(broker, roles, session);
}

}  // namespace twinlog::engine
