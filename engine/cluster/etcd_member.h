#pragma once

#include <optional>

#include "common/base/replica_placement.h"
#include "common/io/child.h"
#include "engine/cluster/etcd.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

// The settings with which an etcd member first started.
struct EtcdMemberPlan {
  Replicas members;  // With this one.
  bool joins = false;
  std::int32_t recoveries = 0;  // Members of different recoveries refuse each other.
  bool has_worked = false;
};

// This node's etcd member: its directory and its process. It listens only on Unix sockets in that directory,
// and dies with the thread that started it. Belongs to one loop, and must outlive that loop's tasks.
class EtcdMember {
 public:
  // Throws Error if the directory cannot be used.
  EtcdMember(Disk& disk, Path directory, BrokerId node);

  [[nodiscard]] const Path& directory() const { return directory_; }
  [[nodiscard]] const io::SocketDirectory& sockets() const { return sockets_; }
  [[nodiscard]] const Etcd& etcd() const { return etcd_; }
  [[nodiscard]] MetadataStore& store() const { return *store_; }

  // Nothing while there is no member.
  [[nodiscard]] const std::optional<EtcdMemberPlan>& plan() const { return plan_; }
  void adopt(EtcdMemberPlan plan);
  // Ends the process and removes its data.
  void discard();
  [[nodiscard]] bool has_data() const;

  // Notes which etcd is installed. Throws Error, with the cure, if that must not start on the data.
  Task<> check_version();
  // `alone` makes it the only member for good. Throws Error if etcd is not installed. REQUIRES: it has a
  // plan.
  void start(bool alone = false);
  [[nodiscard]] bool is_running() { return process_ && !process_->status(); }
  // Gives it a moment to hand over its leadership.
  Task<> stop();

  [[nodiscard]] Path log_file() const { return directory_ / "etcd.log"; }
  // Keeps the log file and one before it within a few megabytes each.
  void trim_log() const;

 private:
  Disk* disk_;
  Path directory_;
  BrokerId node_;
  io::SocketDirectory sockets_;
  Etcd etcd_{sockets_};
  std::unique_ptr<MetadataStore> store_ = etcd_.open_store();
  std::optional<EtcdMemberPlan> plan_;
  std::optional<io::Child> process_;
};

// Throws Error, with the cure, if it is not installed.
std::string find_etcd();

}  // namespace twinlog::engine
