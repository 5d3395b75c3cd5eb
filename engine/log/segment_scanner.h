#pragma once

#include <optional>

#include "common/records/batch.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

// Bytes of a segment that hold no valid batch.
struct Damage {
  std::int64_t position = 0;
  Offset first_offset;  // The first that may have been there.
};

// Reads a segment's batches in order, trusting nothing. A valid batch is whole, matches its CRC, and has
// offsets that follow its predecessor's.
class SegmentScanner {
 public:
  struct Range {
    std::int64_t from = 0;  // Where a batch starts.
    std::int64_t to = 0;
    Offset first_offset;  // Every batch lies between these two.
    Offset end_offset;
  };

  static constexpr std::int64_t batch_read_ahead = std::int64_t{64} << 10;

  SegmentScanner(std::shared_ptr<File> file, const Range& range) : file_(std::move(file)), left_(range) {}

  // The next valid batch, skipping any damage before it. Nothing at the end.
  std::optional<records::Batch> next();
  // What the last next() ignored.
  [[nodiscard]] const std::optional<Damage>& damage() const { return damage_; }
  // The next header, with its payload neither read nor checked. Nothing at the end, or at an invalid header.
  std::optional<records::BatchHeader> next_header();
  // Just after what was returned last.
  [[nodiscard]] std::int64_t position() const { return left_.from; }

 private:
  Bytes bytes_at(std::int64_t position, std::int64_t size, std::int64_t read_ahead);
  std::optional<records::BatchHeader> header_at(std::int64_t position);
  std::optional<records::Batch> batch_at(std::int64_t position);
  bool overtakes_successor(const records::BatchHeader& header, std::int64_t end);
  std::int64_t end_of_damage();

  std::shared_ptr<File> file_;
  Range left_;
  std::optional<Damage> damage_;
  Bytes buffer_;
  std::int64_t buffer_position_ = 0;
};

}  // namespace twinlog::engine
