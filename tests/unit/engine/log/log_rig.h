#pragma once

#include <gmock/gmock.h>

#include "common/records/batch_builder.h"
#include "engine/log/log.h"
#include "tests/unit/support/memory_disk.h"

namespace twinlog::engine {

constexpr Timestamp at(std::int64_t milliseconds) { return Timestamp{Duration{milliseconds}}; }

// Remembers the end offset of the last batch, and counts the batches that it is shown.
struct LastOffsetState : LogState {
  void apply(const records::Batch& batch) override {
    EXPECT_GE(batch.header().base_offset.value, end) << "a batch was applied twice";
    end = batch.header().end_offset().value;
    ++applied;
  }
  [[nodiscard]] Bytes save() const override { return Bytes{std::to_string(end)}; }
  void restore(const Bytes& saved) override {
    end = saved.empty() ? 0 : std::stoll(std::string{saved.view()});
  }

  std::int64_t end = 0;
  int applied = 0;
};

inline records::Batch batch_at(Offset base, int count, std::string_view value, Timestamp time) {
  records::BatchBuilder builder{{.base_offset = base, .leader_epoch = LeaderEpoch{0}}};
  for (int index = 0; index < count; ++index)
    builder.add({.timestamp = time + Duration{index}, .value = value});
  return builder.finish();
}

// A log on a memory disk.
class LogRig {
 public:
  // Each of the batches that fill() writes has one record and this many bytes.
  static constexpr std::int64_t batch_size = 170;

  LogRig() {
    config.segment_bytes = 10 * batch_size;
    config.index_interval_bytes = 2 * batch_size;
    start_in("/t-0");
  }

  void start_in(const Path& new_directory) {
    directory = new_directory;
    disk.make_directory(directory);
    open();
  }

  // Whatever the old log had not written is lost, as when a process is killed.
  void open(bool after_reboot = false) {
    log.reset();
    state = {};
    log.emplace(Log::Opening{disk, directory, config, state, after_reboot, at(0)});
  }

  // The record at offset N has the timestamp 1000 + N.
  void fill(int batches) {
    for (int count = 0; count < batches; ++count) {
      const Offset end = log->end_offset();
      log->append(batch_at(end, 1, std::string(100, 'x'), at(1000 + end.value)), at(0));
    }
  }

  // The base offsets of the batches that one read returns.
  std::vector<std::int64_t> read(std::int64_t from, std::int64_t max_bytes = 1 << 20) {
    std::vector<std::int64_t> offsets;
    records::BatchSplitter splitter{log->read({Offset{from}, log->end_offset(), max_bytes}).read()};
    while (const auto batch = splitter.next()) {
      EXPECT_TRUE(batch->crc_matches());
      offsets.push_back(batch->header().base_offset.value);
    }
    EXPECT_EQ(splitter.bytes_left(), 0);
    return offsets;
  }

  [[nodiscard]] SegmentFiles files(std::int64_t base) const {
    return SegmentFiles::live(directory, Offset{base});
  }

  void flip(const Path& file, std::int64_t position, int bits = 0x10) {
    const char changed =
        static_cast<char>(read_file(disk, file).at(static_cast<std::size_t>(position)) ^ bits);
    disk.open(file)->write(position, {&changed, 1});
  }

  MemoryDisk disk;
  Path directory;
  TopicConfig config;
  LastOffsetState state;
  std::optional<Log> log;
};

}  // namespace twinlog::engine
