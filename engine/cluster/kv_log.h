#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/metadata/store.h"

namespace twinlog::engine {

// A snapshot and numbered entries, kept by a service that agrees on them. Entries go lowest first, and the
// one with the snapshot's number stays. So an entry that has no successor is the last. Every call throws
// Error if the service cannot be reached.
class KvLog {
 public:
  struct Contents {
    std::optional<std::string> snapshot;
    std::vector<std::string> entries;  // In order. Some may be older than the snapshot.
  };

  virtual ~KvLog() = default;

  // The entries after `known` if that one is there, and otherwise everything.
  virtual Task<Contents> fetch(MetadataOffset known) = 0;
  // Only if `known` is the last.
  virtual Task<bool> add(MetadataOffset known, std::string entry) = 0;
  // Only if there is no snapshot yet. It adds `entry` with the snapshot's number.
  virtual Task<> begin(MetadataOffset offset, std::string snapshot, std::string entry) = 0;
  // Only if that entry is there. It removes the earlier ones.
  virtual Task<> cut(MetadataOffset offset, std::string snapshot) = 0;
  virtual Task<bool> leads() = 0;
  // `notify` is called on the loop when there may be more than the last fetch found.
  virtual void watch(std::function<void()> notify) = 0;
};

// Destroy it after its loop's tasks have been abandoned.
std::unique_ptr<MetadataStore> open_kv_store(std::unique_ptr<KvLog> kv_log);

}  // namespace twinlog::engine
