#pragma once

#include <optional>

#include "common/base/spread.h"
#include "common/io/child.h"
#include "engine/cluster/etcd.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

// How a member came to be.
struct MemberPlan {
  Replicas members;  // With this one.
  bool joins = false;
  std::int32_t recoveries = 0;  // Members of different recoveries refuse each other.
  bool has_worked = false;
};

// This node's etcd member: its folder and its process. It listens only on Unix sockets in that folder, and
// dies with the thread that started it. Belongs to one loop, and must outlive that loop's tasks.
class Member {
 public:
  // Throws Error if the folder cannot be used.
  Member(Disk& disk, Path folder, BrokerId node);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const io::SocketFolder& sockets() const { return sockets_; }
  [[nodiscard]] const Etcd& etcd() const { return etcd_; }
  [[nodiscard]] MetadataStore& store() const { return *store_; }

  // Nothing while there is no member.
  [[nodiscard]] const std::optional<MemberPlan>& plan() const { return plan_; }
  void adopt(MemberPlan plan);
  // Ends the process and removes its data.
  void discard();
  [[nodiscard]] bool has_data() const;

  // `alone` makes it the only member for good. Throws Error if etcd is not installed. REQUIRES: it has a
  // plan.
  void start(bool alone = false);
  [[nodiscard]] bool is_running() { return process_ && !process_->status(); }
  // Gives it a moment to hand over its leadership.
  Task<> stop();

  [[nodiscard]] Path log_file() const { return folder_ / "etcd.log"; }
  // Keeps the log file and one before it within a few megabytes each.
  void trim_log() const;

 private:
  Disk* disk_;
  Path folder_;
  BrokerId node_;
  io::SocketFolder sockets_;
  Etcd etcd_{sockets_};
  std::unique_ptr<MetadataStore> store_ = store_on(etcd_.shelf());
  std::optional<MemberPlan> plan_;
  std::optional<io::Child> process_;
};

// Throws Error, with the cure, if it is not installed.
std::string find_etcd();

}  // namespace twinlog::engine
