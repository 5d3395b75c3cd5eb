#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/io/event.h"
#include "engine/metadata/store.h"

namespace twinlog::engine {

// What the stores in etcd and ZooKeeper share: a snapshot and numbered entries, as compressed values. The
// entry with the snapshot's number is kept, so an entry that has no successor is the last. Destroy it after
// its loop's tasks have been abandoned.
class KvMetadataStore : public MetadataStore {
 public:
  Task<MetadataTail> read(MetadataOffset known, Duration wait) final;
  Task<bool> append(MetadataOffset known, Bytes entry) final;
  Task<> seed(MetadataOffset offset, Bytes snapshot) final;
  [[nodiscard]] bool wants_compaction() const final;
  Task<> compact(MetadataOffset offset, Bytes snapshot) final;

 protected:
  struct Contents {
    std::optional<std::string> snapshot;
    std::vector<std::string> entries;  // In order. Some may be older than the snapshot.
  };

  // The entries after `known` if that one is there, and otherwise everything.
  virtual Task<Contents> fetch(MetadataOffset known) = 0;
  // Only if `known` is the last.
  virtual Task<bool> add(MetadataOffset known, std::string entry) = 0;
  // Only if there is no snapshot yet. It adds `entry` with the snapshot's number.
  virtual Task<> begin(MetadataOffset offset, std::string snapshot, std::string entry) = 0;
  // Only if that entry is there. It removes the earlier ones.
  virtual Task<> cut(MetadataOffset offset, std::string snapshot) = 0;

  // Call it on the loop when there may be more than the last fetch found.
  void notify_readers();

  bool is_leader_ = false;  // The last result of leads(). Only the leader compacts.

 private:
  MetadataTail tail_of(const Contents& contents, MetadataOffset known);
  void count(MetadataOffset offset, const Bytes& entry);

  io::Event changed_;
  std::uint64_t change_count_ = 0;
  MetadataOffset counted_{0};
  std::size_t growth_ = 0;
  std::size_t snapshot_size_ = 0;
};

}  // namespace twinlog::engine
