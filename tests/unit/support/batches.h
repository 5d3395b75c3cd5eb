#pragma once

// Record batches for tests, in which a record's value is its source offset.

#include <string>
#include <vector>

#include "common/protocol/messages/fetch.h"
#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"

namespace twinlog::testing {

inline records::Batch batch_at(const std::vector<std::int64_t>& offsets, records::BatchHeader header = {}) {
  header.base_offset = Offset{offsets.front()};
  records::BatchBuilder builder{header};
  for (const std::int64_t offset : offsets) {
    const std::string value = std::to_string(offset);
    builder.add_keeping_offset({Offset{offset}, Timestamp{Duration{1000 + offset}}, "key", value});
  }
  return builder.finish();
}

inline std::vector<std::int64_t> range(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> numbers;
  for (; first < end; ++first) numbers.push_back(first);
  return numbers;
}

inline records::Batch marker_at(std::int64_t offset, ProducerId producer, bool commit) {
  records::BatchBuilder builder{
      {.base_offset = Offset{offset}, .transactional = true, .control = true, .producer = {producer}}};
  builder.add({.key = std::string_view{commit ? "\0\0\0\1" : "\0\0\0\0", 4},
               .value = std::string_view{"\0\0\0\0\0\0", 6}});
  return builder.finish();
}

inline protocol::FetchResponse::Partition fetched(const std::vector<records::Batch>& batches) {
  std::string bytes;
  for (const records::Batch& batch : batches) bytes += batch.bytes().view();
  return {.records = {Bytes{bytes}}};
}

inline std::vector<std::int64_t> values_of(const records::Batch& batch) {
  std::vector<std::int64_t> values;
  records::RecordReader reader{batch};
  while (const records::Record* record = reader.next())
    values.push_back(std::stoll(std::string{record->value.value_or("")}));
  return values;
}

}  // namespace twinlog::testing
