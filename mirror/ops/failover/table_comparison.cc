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

}  // namespace

Task<std::map<std::string, std::string>> find_deleted_keys(const TableLog& kept, const TableLog& cleaned) {
  std::map<std::string, std::string> keys;
  PresentOffsets present{cleaned};
  for (client::PartitionReader reader = kept.reader(); !reader.is_done();) {
    const std::vector<records::Batch> batches = co_await reader.read();
    for (const records::Batch& batch : batches) {
      records::RecordReader records{batch, records::Unpacking::in_pieces};
      while (const records::Record* record = records.next()) {
        if (!record->key) continue;
        const std::string key = kept.key_of(*record);
        keys.erase(key);
        const Offset there = kept.counterpart_of(record->offset);
        if (record->value && !there.known() && kept.was_on_both(batch.header(), *record))
          keys[key] = *record->key;
        if (!record->value || there < cleaned.start) continue;
        const bool is_there = co_await present.has(there);
        if (!is_there) keys[key] = *record->key;
      }
    }
  }
  const RecordVisitor see = [&](const records::Record& record) {
    if (record.key) keys.erase(cleaned.key_of(record));
    return !keys.empty();
  };
  client::PartitionReader reader = cleaned.reader();
  if (!keys.empty()) co_await reader.visit_records(see);
  co_return keys;
}

Task<std::set<Offset>> find_lost_values(const TableLog& kept, const TableLog& cleaned) {
  struct Pair {
    Offset original;
    Offset copy;
  };
  std::map<std::string, Pair> keys;
  PresentOffsets present{cleaned};
  for (client::PartitionReader reader = kept.reader(); !reader.is_done();) {
    const std::vector<records::Batch> batches = co_await reader.read();
    for (const records::Batch& batch : batches) {
      records::RecordReader records{batch, records::Unpacking::in_pieces};
      while (const records::Record* record = records.next()) {
        if (!record->key) continue;
        const std::string key = kept.key_of(*record);
        keys.erase(key);
        const Offset original = kept.counterpart_of(record->offset);
        if (original < cleaned.start) continue;
        const bool is_there = co_await present.has(original);
        if (!is_there) keys[key] = {original, record->offset};
      }
    }
  }
  const RecordVisitor see = [&](const records::Record& record) {
    const auto found = record.key ? keys.find(cleaned.key_of(record)) : keys.end();
    if (found != keys.end() && record.offset > found->second.original) keys.erase(found);
    return !keys.empty();
  };
  client::PartitionReader reader = cleaned.reader();
  if (!keys.empty()) co_await reader.visit_records(see);
  std::set<Offset> copies;
  for (const auto& [key, pair] : keys) copies.insert(pair.copy);
  co_return copies;
}

}  // namespace twinlog::mirror
