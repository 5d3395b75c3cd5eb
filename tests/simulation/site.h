#pragma once

#include <list>
#include <map>

#include "tests/simulation/runtime/process.h"
#include "tests/simulation/scenario.h"

namespace twinlog::engine {
class MemoryDisk;
class Partitions;
}  // namespace twinlog::engine

namespace twinlog::simulation {

// The file that holds a partition's first records.
std::string first_segment(const TopicPartition& partition);

// A host with a disk, on which the engine runs.
class Broker {
 public:
  using Backup = std::shared_ptr<engine::MemoryDisk>;

  Broker(std::string host_name, std::map<std::string, std::string> properties);
  ~Broker();
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;

  void start();
  void kill();
  // Hands over what it leads, and closes its logs.
  Task<> stop();
  // These three lose records. It must not be running.
  void lose_unsynced_data();
  void truncate(const std::string& file, std::int64_t size);
  void restore(Backup backup);
  [[nodiscard]] Backup back_up() const;
  [[nodiscard]] std::int64_t size_of(const std::string& file) const;

  // Null unless it serves clients.
  [[nodiscard]] engine::Partitions* partitions() const;
  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] int starts() const { return starts_; }
  [[nodiscard]] int data_losses() const { return data_losses_; }

  Host host;

 private:
  struct Running;

  std::map<std::string, std::string> properties_;
  std::shared_ptr<engine::MemoryDisk> disk_;
  std::unique_ptr<Running> running_;
  int starts_ = 0;
  int data_losses_ = 0;
};

struct Site {
  Site(const Scenario& scenario, const SitePlan& plan);

  [[nodiscard]] bool is_cluster() const { return brokers.size() > 1; }
  [[nodiscard]] bool is_calm_since(Instant time) const { return !has_faulty_node && last_fault < time; }
  [[nodiscard]] std::vector<Broker*> nodes();

  std::string alias;
  std::optional<Broker> controller;
  std::list<Broker> brokers;
  bool has_faulty_node = false;  // One at a time, so that a cluster keeps its promises.
  Instant last_fault;            // Its end.
};

}  // namespace twinlog::simulation
