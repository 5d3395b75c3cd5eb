#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/log/data_directory.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {

class FetchSessions;
class GroupCoordinator;
class Partitions;
class TransactionCoordinator;

// The parts of a running node that handlers call. They are made in this order, on the loop, before any
// request is read, and destroyed after the loop's tasks have been abandoned.
struct Broker {
  // Recovers every part from the disk. Throws Error.
  Broker(Metadata& cluster, Disk& disk, std::vector<DataDirectory> directories);
  ~Broker();
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;

  // Loads the coordinators and starts background work.
  Task<> start();
  // Flushes the logs and marks them clean. REQUIRES: the loop's tasks have been abandoned.
  void close();

  Metadata& metadata;
  std::unique_ptr<Partitions> partitions;
  std::unique_ptr<FetchSessions> fetch_sessions;
  std::unique_ptr<GroupCoordinator> groups;
  std::unique_ptr<TransactionCoordinator> transactions;
  std::map<std::int16_t, std::int64_t> request_counts;  // By API key.
};

}  // namespace twinlog::engine
