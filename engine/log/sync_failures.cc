#include "engine/log/sync_failures.h"
#include "common/base/log.h"

namespace twinlog::engine {

SyncFailures::SyncFailures(Disk& disk, const Path& directory)
    : disk_(&disk), marker_(directory / "twinlog.sync-failed"), count_(disk.exists(marker_) ? 1 : 0) {}

void SyncFailures::guard(const std::function<void()>& sync) {
  try {
    sync();
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    const std::scoped_lock held{mutex_};
    ++count_;
    try {
      disk_->create(marker_);  // It need not be durable: a reboot empties the page cache.
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::disk)) throw;
      log::debug("{}", fault.what());  // The caller reports the first failure.
    }
    throw;
  }
}

void SyncFailures::clear(std::int64_t seen) {
  const std::scoped_lock held{mutex_};
  if (count_ != seen)
    throw Error(ErrorKind::disk, "another sync of {} has failed", marker_.parent_path().string());
  if (seen > 0) disk_->remove(marker_);
  count_ = 0;
}

}  // namespace twinlog::engine
