#include "mirror/ops/failover/table_comparison.h"

#include <deque>

#include "mirror/ops/failover/append_once.h"

namespace twinlog::mirror {
namespace {

// Tells which of a rising series of offsets the cleaner has spared.
class PresentOffsets {
 public:
  explicit PresentOffsets(const TableLog& log) : reader_(log.reader()) {}

  Task<bool> has(Offset offset) {
    while (true) {
      while (!read_.empty() && read_.front() < offset) read_.pop_front();
      if (!read_.empty()) co_return read_.front() == offset || offset < reader_.log_start();
      if (reader_.is_done()) co_return offset >= reader_.position() || offset < reader_.log_start();
      const std::vector<records::Batch> batches = co_await reader_.read();
      for (const records::Batch& batch : batches) {
        records::RecordReader records{batch, records::Unpacking::in_pieces};
        while (const records::Record* record = records.next()) read_.push_back(record->offset);
      }
    }
  }

 private:
  client::PartitionReader reader_;
  std::deque<Offset> read_;
};

enum class Sought : std::uint8_t { deleted_keys, lost_values };

// A key's last record in the log that has kept it.
struct LastRecord {
  std::string key;
  Offset offset;
  Offset counterpart;
};

// By key_of(), the last records in `kept` whose counterparts `cleaned` lacks.
Task<std::map<std::string, LastRecord>> find_without_counterpart(const TableLog& kept,
                                                                 const TableLog& cleaned, Sought sought) {
  const bool seeks_deleted = sought == Sought::deleted_keys;
  std::map<std::string, LastRecord> keys;
  PresentOffsets present{cleaned};
  for (client::PartitionReader reader = kept.reader(); !reader.is_done();) {
    const std::vector<records::Batch> batches = co_await reader.read();
    for (const records::Batch& batch : batches) {
      records::RecordReader records{batch, records::Unpacking::in_pieces};
      while (const records::Record* record = records.next()) {
        if (!record->key || (kept.is_ignored && kept.is_ignored(record->offset))) continue;
        const std::string key = kept.key_of(*record);
        keys.erase(key);
        if (seeks_deleted && !record->value) continue;
        const Offset there = kept.counterpart_of(record->offset);
        bool is_there = there.known() || !seeks_deleted || !kept.was_on_both(batch.header(), *record);
        if (there >= cleaned.start) is_there = co_await present.has(there);
        if (!is_there) keys[key] = {std::string{*record->key}, record->offset, there};
      }
    }
  }
  // Any record shows that a key is not deleted, but only a later one that a value is not lost.
  const RecordVisitor see = [&](const records::Record& record) {
    const auto found = record.key ? keys.find(cleaned.key_of(record)) : keys.end();
    if (found != keys.end() && (seeks_deleted || record.offset > found->second.counterpart))
      keys.erase(found);
    return !keys.empty();
  };
  client::PartitionReader reader = cleaned.reader();
  if (!keys.empty()) co_await reader.visit_records(see);
  co_return keys;
}

}  // namespace

Task<std::map<std::string, std::string>> find_deleted_keys(const TableLog& kept, const TableLog& cleaned) {
  const auto found = co_await find_without_counterpart(kept, cleaned, Sought::deleted_keys);
  std::map<std::string, std::string> keys;
  for (const auto& [key, last] : found) keys[key] = last.key;
  co_return keys;
}

Task<std::set<Offset>> find_lost_values(const TableLog& kept, const TableLog& cleaned) {
  const auto found = co_await find_without_counterpart(kept, cleaned, Sought::lost_values);
  std::set<Offset> offsets;
  for (const auto& [key, last] : found) offsets.insert(last.offset);
  co_return offsets;
}

}  // namespace twinlog::mirror
