#pragma once

// A write that timed out can still land, after newer ones. So each record of the state topic says when it was
// decided, and of one key's records the one that was decided last counts. No I/O.

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "common/base/clock.h"
#include "common/records/record.h"

namespace twinlog::mirror {

struct WriteVersion {
  static constexpr std::string_view header = "v";

  Offset read_to;  // How far the writer had read the topic.
  Timestamp time;  // It rises with each write of one writer.

  // A record without the header was decided where it lies.
  static WriteVersion of(const records::Record& record);
  [[nodiscard]] std::string encode() const;

  friend auto operator<=>(const WriteVersion&, const WriteVersion&) = default;
};

class WriteOrder {
 public:
  // Takes the topic's records in order. Returns false for one that is late.
  bool admit(const records::Record& record, WriteVersion version);
  // Records that count, but that compaction would drop for a late one. Each must be written again.
  [[nodiscard]] const std::set<Offset>& overwritten() const { return overwritten_; }

 private:
  struct Newest {
    WriteVersion version;
    Offset offset;
    bool is_tombstone = false;
  };

  void forget_old_tombstones(Timestamp now);

  std::unordered_map<std::size_t, Newest> by_key_hash_;
  std::size_t next_sweep_ = 0;  // At this many keys.
  std::set<Offset> overwritten_;
};

}  // namespace twinlog::mirror
