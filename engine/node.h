#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "common/io/scope.h"
#include "common/server/server.h"
#include "engine/api/broker.h"
#include "engine/cluster/control_plane.h"

namespace twinlog::engine {

// A broker, a controller or both, on a loop and a disk that its owner gives it. Engine adds the thread.
// Destroy it after the loop's tasks have been abandoned. Without close(), that is a crash.
class Node {
 public:
  Node(io::Loop& loop, Disk& disk) : loop_(&loop), disk_(&disk) {}

  // Returns once it serves clients. `on_started` is called then, and also earlier, as soon as the node has
  // its ports and directories, if it may have to wait for other nodes.
  Task<> start(Settings settings, std::function<void()> on_started);
  // Controlled shutdown: moves leadership, and stops the loop.
  Task<> leave();
  // Frees the ports. Call it after the loop's tasks have been abandoned.
  void disconnect();
  // The same, and then flushes and closes the logs.
  void close();

  // From any thread.
  [[nodiscard]] bool is_ready() const { return is_ready_; }
  [[nodiscard]] const std::vector<Address>& addresses() const { return addresses_; }
  [[nodiscard]] Broker& broker() { return *broker_; }
  [[nodiscard]] std::int64_t connection_count() const { return server_->connection_count(); }

 private:
  void serve(const Settings& settings, bool controller_listeners);
  void announce(const Settings& settings) const;

  io::Loop* loop_;
  Disk* disk_;
  std::vector<DataDirectory> locked_;  // A broker takes them over.
  std::optional<NodeDirectories> directories_;
  std::optional<ControlPlane> control_;
  std::optional<Broker> broker_;
  std::optional<server::Server> server_;
  std::vector<Address> addresses_;
  std::atomic<bool> is_ready_ = false;
  io::Scope tasks_;
};

// Steps of a start, which checking a file and recovering a controller take too.
ControlPlane::Security read_cluster_security(const Settings& settings, std::vector<Problem>& errors);
std::vector<DataDirectory> open_directories(Disk& disk, const Settings& settings);
NodeDirectories directories_of(Disk& disk, const std::vector<DataDirectory>& locked,
                               const Settings& settings);

}  // namespace twinlog::engine
