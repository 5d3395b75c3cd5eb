// A log whose segments, indexes and checkpoint are damaged as the input says, through recovery and reading.

#include "common/records/batch_builder.h"
#include "engine/log/log_cleaner.h"
#include "engine/replica/producer_states.h"
#include "fuzz.h"
#include "tests/unit/support/memory_disk.h"

namespace twinlog::engine {
namespace {

constexpr Timestamp now{std::chrono::days{20'000}};
constexpr int batch_count = 12;
const Path directory = "/t-0";

records::Batch next_batch(const Log& log) {
  const auto number = static_cast<std::int32_t>(log.end_offset().value % batch_count);
  const std::string key = std::to_string(number % 3);
  records::BatchBuilder builder{{.base_offset = log.end_offset(),
                                 .leader_epoch = LeaderEpoch{number / 5},
                                 .producer = {ProducerId{1}, ProducerEpoch{0}, Sequence{number}}}};
  builder.add({.timestamp = now + Duration{number}, .key = key, .value = "value"});
  return builder.finish();
}

void damage(Disk& disk, FuzzedDataProvider& input) {
  const Listing names = disk.list(directory);
  if (names.empty()) return;
  const auto& [name, entry] =
      *std::next(names.begin(), input.ConsumeIntegralInRange<int>(0, std::ssize(names) - 1));
  const auto position = input.ConsumeIntegralInRange<std::int64_t>(0, entry.size);
  switch (input.ConsumeIntegralInRange(0, 5)) {
    case 0: return disk.remove(directory / name);
    case 1: return disk.open(directory / name)->truncate(position);
    default: return disk.open(directory / name)->write(position, input.ConsumeRandomLengthString(200));
  }
}

// Returns the offset to read next.
Offset check_read(Log& log, Offset from) try {
  records::BatchSplitter splitter{log.read({from, log.end_offset(), 200}).read()};
  require(splitter.bytes_left() > 0, "a reader is never left waiting below the end");
  while (const auto batch = splitter.next()) {
    require(batch->crc_matches(), "only sound batches are served");
    require(batch->header().end_offset() > from, "offsets rise");
    from = batch->header().end_offset();
  }
  require(splitter.bytes_left() == 0, "only whole batches are served");
  return from;
} catch (const Error& failure) {
  if (!failure.is(ErrorKind::damaged)) throw;
  return from + 1;
}

void use(Log& log) {
  Offset next = log.start_offset();
  for (int reads = 0; reads < 2 * batch_count && next < log.end_offset(); ++reads)
    next = check_read(log, next);
  allowing<ErrorKind::damaged>([&] { log.find_time(now + Duration{7}); });
  allowing<ErrorKind::damaged>([&] { log.find_newest(); });
  allowing<ErrorKind::damaged>([&] {
    LogCleaner cleaner{log, {.stable_offset = log.end_offset(), .memory_bytes = 1000, .now = now}};
    while (!cleaner.done()) {
      if (auto cleaned = cleaner.step()) log.replace(std::move(*cleaned));
    }
  });
  const Offset end = log.end_offset();
  log.append(next_batch(log), now);
  require(check_read(log, end) == end + 1, "a new batch can be read");
  log.sync(Log::Sync::checkpoint);
}

}  // namespace
}  // namespace twinlog::engine

void twinlog::fuzz(FuzzedDataProvider& input) {
  engine::MemoryDisk disk;
  disk.make_directory(engine::directory);
  engine::ProducerStates producers;
  const engine::Log::Opening opening{
      disk,      engine::directory,   {.segment_bytes = 300, .index_interval_bytes = 100},
      producers, input.ConsumeBool(), engine::now};
  std::optional<engine::Log> log{opening};
  const int checkpoint_after = input.ConsumeIntegralInRange(0, engine::batch_count);
  for (int count = 1; count <= engine::batch_count; ++count) {
    log->append(engine::next_batch(*log), engine::now);
    if (count == checkpoint_after) log->sync(engine::Log::Sync::checkpoint);
  }
  for (int edits = 0; edits < 8 && input.remaining_bytes() > 0; ++edits) engine::damage(disk, input);

  log.emplace(opening);
  engine::use(*log);
  const Offset end = log->end_offset();
  log.emplace(opening);
  require(log->end_offset() == end, "a second recovery loses nothing");
}
