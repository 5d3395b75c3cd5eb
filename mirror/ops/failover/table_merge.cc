#include "mirror/ops/failover/table_merge.h"

namespace twinlog::mirror {

void TableMerge::seen_on_target(const records::Record& record, bool is_late_copy) {
  if (!record.key) return;
  if (is_late_copy) {
    late_.try_emplace(std::string{*record.key});
  } else if (const auto found = late_.find(*record.key); found != late_.end()) {
    late_.erase(found);
  }
}

void TableMerge::stayed_on_source(const records::Record& record) {
  if (!record.key) return;
  keys_[std::string{*record.key}].on_source = record.offset;
  if (const auto found = late_.find(*record.key); found != late_.end()) found->second = {};
}

void TableMerge::copied_back(const records::Record& record) {
  if (!record.key) return;
  if (const auto found = keys_.find(*record.key); found != keys_.end()) keys_.erase(found);
  if (const auto found = late_.find(*record.key); found != late_.end()) found->second = record.offset;
}

void TableMerge::changed_on_target(const records::Record& record) {
  if (const auto found = record.key ? keys_.find(*record.key) : keys_.end(); found != keys_.end())
    found->second.on_target = record.offset;
}

bool TableMerge::deleted_on_target(const std::string& key) { return keys_.erase(key) > 0; }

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

std::set<Offset> TableMerge::overwritten() const {
  std::set<Offset> offsets;
  for (const auto& [key, on_source] : late_) {
    if (on_source.known()) offsets.insert(on_source);
  }
  return offsets;
}

}  // namespace twinlog::mirror
