#pragma once

#include <memory>
#include <vector>

#include "common/io/scope.h"
#include "common/io/tcp.h"

namespace twinlog::mirror {

// A relay on loopback that stands for the network between two sites.
class WanEmulator {
 public:
  explicit WanEmulator(Address destination);

  void start() { tasks_.spawn(accept()); }
  [[nodiscard]] Address address() const { return {"127.0.0.1", listener_.port()}; }
  // Breaks all connections, and takes no new ones.
  void cut();
  // In each direction.
  void delay(Duration time) { delay_ = time; }
  void heal();

 private:
  struct RelayedConnection;

  Task<> accept();
  Task<> relay(std::shared_ptr<RelayedConnection> connection);
  Task<> read(std::shared_ptr<RelayedConnection> connection, std::size_t side) const;
  static Task<> write(std::shared_ptr<RelayedConnection> connection, std::size_t side);

  Address destination_;
  io::Listener listener_;
  bool is_cut_ = false;
  Duration delay_{0};
  std::vector<std::weak_ptr<RelayedConnection>> connections_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
