#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/io/socket_directory.h"
#include "engine/cluster/kv_metadata_store.h"

namespace twinlog::engine {

// Names of Unix sockets, which every member resolves in its own directory. etcd wants a port in each.
inline constexpr const char* client_socket = "client:0";
std::string peer_socket(BrokerId node);

// For reading all of the metadata, and for upkeep.
inline constexpr Duration etcd_snapshot_timeout{30'000};

// One member of the quorum.
struct Voter {
  BrokerId node;
  bool votes = true;  // A new member does not, until it has caught up.
  std::string member_id;
};

// The etcd member in one directory, through its JSON gateway. Every call throws Error. Belongs to one loop.
class Etcd {
 public:
  // The directory must outlive this, and this its stores.
  explicit Etcd(const io::SocketDirectory& directory) : directory_(&directory) {}

  [[nodiscard]] std::unique_ptr<MetadataStore> open_store() const;

  // As this member knows them.
  [[nodiscard]] Task<std::vector<Voter>> voters() const;
  // Returns the new list of voters.
  [[nodiscard]] Task<std::vector<Voter>> add_learner(BrokerId node) const;
  // Fails while it is behind.
  [[nodiscard]] Task<> promote(const Voter& voter) const;
  [[nodiscard]] Task<> remove(const Voter& voter) const;

  // Whether any member has raised the NOSPACE alarm, which stops every change.
  [[nodiscard]] Task<bool> is_out_of_space() const;
  // Drops the history, defragments this member and clears that alarm.
  [[nodiscard]] Task<> free_space() const;

 private:
  const io::SocketDirectory* directory_;
};

}  // namespace twinlog::engine
