#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/io/socket_folder.h"
#include "engine/cluster/kv_log.h"

namespace twinlog::engine {

// Names of Unix sockets, which every member resolves in its own folder. etcd wants a port in each.
inline constexpr const char* client_socket = "client:0";
std::string peer_socket(BrokerId node);

// One member of the quorum.
struct Seat {
  BrokerId node;
  bool votes = true;  // A new member does not, until it has caught up.
  std::string member_id;
};

// The etcd member in one folder, through its JSON gateway. Every call throws Error. Belongs to one loop.
class Etcd {
 public:
  // The folder must outlive this, and this its shelf.
  explicit Etcd(const io::SocketFolder& folder) : folder_(&folder) {}

  [[nodiscard]] std::unique_ptr<Shelf> shelf() const;

  // As far as this member has heard.
  [[nodiscard]] Task<std::vector<Seat>> seats() const;
  // Returns the seats as they then are.
  [[nodiscard]] Task<std::vector<Seat>> add_learner(BrokerId node) const;
  // Fails while it is behind.
  [[nodiscard]] Task<> promote(const Seat& seat) const;
  [[nodiscard]] Task<> remove(const Seat& seat) const;

 private:
  const io::SocketFolder* folder_;
};

}  // namespace twinlog::engine
