// The part of Replica that moves it between log directories.

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/log/partition_directory.h"
#include "engine/replica/replica.h"

namespace twinlog::engine {

Task<std::optional<Path>> Replica::move_to(Path log_directory, const MovePace& pace) {
  while (cleaning_) co_await io::sleep_for(Duration{100});
  if (!usable()) co_return std::nullopt;
  cleaning_ = true;
  LogCopy copy{*disk_, directory_, log_directory};
  std::optional<Path> old;
  const std::optional<Error> failure = co_await io::error_of(copy_and_switch(copy, pace, old));
  if (!old) {
    const std::function<void()> discard = [&] { disk_->remove(copy.directory()); };
    co_await io::error_of(io::offload(discard));  // Otherwise the next start removes it.
  }
  cleaning_ = false;
  if (!old && usable()) throw_if_failed(failure);
  if (old && failure) report("moving", *failure);
  co_return old;
}

Task<> Replica::checkpoint_for_move() {
  const bool synced = co_await sync(Log::Sync::checkpoint);
  if (!synced || !log_->has_no_staged_segments()) throw Error(ErrorKind::disk, "its log cannot be synced");
}

Task<> Replica::copy_and_switch(LogCopy& copy, const MovePace& pace, std::optional<Path>& old) {
  co_await checkpoint_for_move();
  const std::function<void()> begin = [&] {
    copy.begin();
    copy.add_other_files();
  };
  co_await io::offload(begin, io::Pool::reading);

  std::vector<SegmentSummary> segments;
  std::int64_t wanted = 0;
  std::int64_t copied = 0;
  const std::function<void()> step = [&] { copied = copy.add(segments, wanted, true); };
  while (copied == wanted) {
    wanted = co_await pace(copy, copied);
    if (wanted == 0 || !usable()) co_return;
    segments = log_->segments();
    co_await io::offload(step, io::Pool::reading);
  }

  co_await checkpoint_for_move();
  syncing_ = true;  // So that nothing more becomes durable in the old directory alone.
  const std::optional<Error> failure = co_await io::error_of(switch_to(copy, old));
  syncing_ = false;
  progressed_.notify();
  throw_if_failed(failure);
}

// A start keeps the old directory for as long as that has its name, and after that takes the sealed copy.
Task<> Replica::switch_to(LogCopy& copy, std::optional<Path>& old) {
  constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();
  const std::vector<SegmentSummary> synced = log_->segments();
  const std::function<void()> seal = [&] {
    copy.add(synced, all, true);
    copy.add_other_files();
    copy.seal();
  };
  co_await io::offload(seal);
  if (!usable()) co_return;

  copy.add(log_->segments(), all, false);  // What was appended meanwhile.
  old = set_aside(*disk_, directory_, deleted_ending);
  log_->relocate(directory_ = copy.directory());

  const std::function<void()> sync_old_name = [&] { disk_->sync_directory(old->parent_path()); };
  const std::optional<Error> failure = co_await io::error_of(io::offload(sync_old_name));
  const Path final_name = directory_.parent_path().parent_path() / directory_.filename();
  disk_->rename(directory_, final_name);
  log_->relocate(directory_ = final_name);
  throw_if_failed(failure);
}

}  // namespace twinlog::engine
