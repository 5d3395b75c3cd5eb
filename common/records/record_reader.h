#pragma once

#include "common/base/binary.h"
#include "common/records/batch.h"
#include "common/records/record.h"

namespace twinlog::records {

inline constexpr std::size_t default_unpacked_limit = std::size_t{1} << 30;

// Unpacks a batch and reads its records in order. Throws Malformed for damage, and when the records
// do not fill the payload or match the header's count.
class RecordReader {
 public:
  explicit RecordReader(const Batch& batch, std::size_t unpacked_limit = default_unpacked_limit);

  // Null after the last. The record lasts until the next call, and its bytes as long as this reader.
  // Its timestamp is what a consumer sees: the batch's, under LogAppendTime.
  Record* next();

 private:
  BatchHeader header_;
  Bytes plain_;
  BinaryReader reader_;
  std::int32_t left_;
  Record record_;
};

}  // namespace twinlog::records
