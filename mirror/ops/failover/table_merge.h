#pragma once

#include <map>
#include <set>
#include <string>

#include "common/records/record.h"

namespace twinlog::mirror {

// Finds the records that give a compacted partition one table on both sites after a failover: the target's
// value where that changed the key, and otherwise the source's. It holds only the keys that stayed on the
// source, or that a late copy has overwritten on the target. Show it all records since the failover on the
// target, then those on the source, and then the target's own again. Does no I/O.
class TableMerge {
 public:
  // A late copy is one that a cut-off worker wrote after the failover.
  void seen_on_target(const records::Record& record, bool is_late_copy);
  void stayed_on_source(const records::Record& record);
  void copied_back(const records::Record& record);
  void changed_on_target(const records::Record& record);

  // For a key that the target has deleted, and cleaned away. Returns whether the source has changed it too.
  bool deleted_on_target(const std::string& key);

  [[nodiscard]] bool has_keys() const { return !keys_.empty(); }
  // Records to write to the other site.
  [[nodiscard]] std::set<Offset> for_target() const;
  [[nodiscard]] std::set<Offset> for_source() const;
  // The source's copies of the target's own records, where a late copy has overwritten those.
  [[nodiscard]] std::set<Offset> overwritten() const;

 private:
  struct Last {
    Offset on_source;
    Offset on_target;
  };

  std::map<std::string, Last, std::less<>> keys_;
  std::map<std::string, Offset, std::less<>>
      late_;  // Each with the source's last record, if that was copied back.
};

}  // namespace twinlog::mirror
