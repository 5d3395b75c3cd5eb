#include "mirror/ops/failover/table_merge.h"

namespace twinlog::mirror {

void TableMerge::stayed_on_source(const records::Record& record) {
  if (record.key) keys_[std::string{*record.key}].on_source = record.offset;
}

void TableMerge::copied_back(const records::Record& record) {
  if (const auto found = record.key ? keys_.find(*record.key) : keys_.end(); found != keys_.end())
    keys_.erase(found);
}

void TableMerge::changed_on_target(const records::Record& record) {
  if (const auto found = record.key ? keys_.find(*record.key) : keys_.end(); found != keys_.end())
    found->second.on_target = record.offset;
}

std::set<Offset> TableMerge::for_target() const {
  std::set<Offset> offsets;
  for (const auto& [key, last] : keys_) {
    if (!last.on_target.known()) offsets.insert(last.on_source);
  }
  return offsets;
}

std::set<Offset> TableMerge::for_source() const {
  std::set<Offset> offsets;
  for (const auto& [key, last] : keys_) {
    if (last.on_target.known()) offsets.insert(last.on_target);
  }
  return offsets;
}

}  // namespace twinlog::mirror
