#pragma once

#include <map>
#include <set>
#include <string>

#include "common/records/record.h"

namespace twinlog::mirror {

// Finds the records that give a compacted partition one table on both sites after a failover: the target's
// value where that changed the key, and otherwise the source's. It holds only the keys that stayed on the
// source. Show it the source's records since the failover, and then the target's own. Does no I/O.
class TableMerge {
 public:
  void stayed_on_source(const records::Record& record);
  void copied_back(const records::Record& record);
  void changed_on_target(const records::Record& record);

  [[nodiscard]] bool has_keys() const { return !keys_.empty(); }
  // Records to write to the other site.
  [[nodiscard]] std::set<Offset> for_target() const;
  [[nodiscard]] std::set<Offset> for_source() const;

 private:
  struct Last {
    Offset on_source;
    Offset on_target;
  };

  std::map<std::string, Last, std::less<>> keys_;
};

}  // namespace twinlog::mirror
