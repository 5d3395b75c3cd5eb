#pragma once

#include "common/server/server.h"
#include "gateway/era_follower.h"
#include "mirror/sync/jobs.h"

namespace twinlog::gateway {

// One flow's gateway, on one loop. Destroy it after that loop's tasks have been abandoned.
class Service {
 public:
  // Takes the gateway's own port. Throws Error if it cannot.
  Service(io::Loop& loop, mirror::GatewaySettings settings, mirror::FlowSettings flow,
          mirror::StatusRegistry& statuses);

  void start();
  void update(const mirror::FlowSettings& flow);
  // Closes the clients' connections, and says that no switch need wait for this gateway.
  Task<> stop();

 private:
  Address listen(std::int32_t port_index);
  void serve(std::size_t listener, std::int32_t port_index);
  Task<bool> follow_brokers(Site& site);
  Task<> carry_out_holds();
  Task<bool> look_after_clients();
  [[nodiscard]] mirror::GatewayReport make_report();
  Task<bool> store_report();
  void note_owners();

  io::Loop* loop_;
  mirror::GatewaySettings settings_;
  std::string name_;
  mirror::StatusRegistry* statuses_;
  mirror::FlowContext flow_;
  Context context_;
  EraFollower follower_;
  std::set<std::int32_t> port_indexes_;  // That have a listener.
  mirror::GatewayReport stored_;
  server::Server server_;
  mirror::Jobs jobs_;
  mirror::Jobs reporting_;
  io::Scope tasks_;
};

}  // namespace twinlog::gateway
