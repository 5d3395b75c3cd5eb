#pragma once

#include "common/base/binary.h"
#include "common/records/batch.h"
#include "common/records/payload_reader.h"
#include "common/records/record.h"

namespace twinlog::records {

// Unpacks a batch and reads its records in order. Throws ErrorKind::malformed for damage, and when the
// records do not fill the payload or match the header's count.
class RecordReader {
 public:
  explicit RecordReader(const Batch& batch, std::size_t unpacked_limit = default_unpacked_limit,
                        Unpacking unpacking = Unpacking::whole);
  RecordReader(const Batch& batch, Unpacking unpacking)
      : RecordReader(batch, default_unpacked_limit, unpacking) {}

  // Null after the last. The record lasts until the next call. So do its bytes if the batch is unpacked in
  // pieces, and otherwise as long as this reader.
  // Its timestamp is what a consumer sees: the batch's, under LogAppendTime.
  Record* next();

  // The unread bytes that are unpacked already.
  std::size_t bytes_at_hand() { return payload_.peek(0).size(); }

 private:
  std::string_view next_encoded();

  BatchHeader header_;
  PayloadReader payload_;
  std::int32_t left_;
  Record record_;
};

}  // namespace twinlog::records
