#include "engine/log/open_file_cache.h"
#include <sys/resource.h>
#include <list>
#include <mutex>

namespace twinlog::engine {
namespace {

std::size_t cache_capacity() {
  static const std::size_t capacity = [] {
    rlimit limit{.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    return std::max<std::size_t>(limit.rlim_cur / 4, 1);
  }();
  return capacity;
}

}  // namespace

struct CachedFile::Entry {
  static inline std::mutex mutex;          // Guards the list and all entries.
  static inline std::list<Entry*> by_age;  // Those with a file, the least recently used first.

  explicit Entry(std::shared_ptr<File> opened) : file(std::move(opened)) {
    std::shared_ptr<File> dropped;  // It is closed after the mutex is released.
    const std::scoped_lock held{mutex};
    place = by_age.insert(by_age.end(), this);
    if (by_age.size() <= cache_capacity()) return;
    dropped = std::move(by_age.front()->file);
    by_age.pop_front();
  }
  ~Entry() {
    const std::scoped_lock held{mutex};
    if (file) by_age.erase(place);
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  std::shared_ptr<File> file;
  std::list<Entry*>::iterator place;
};

std::shared_ptr<File> CachedFile::get() const {
  if (!entry_) return nullptr;
  const std::scoped_lock held{Entry::mutex};
  if (entry_->file) Entry::by_age.splice(Entry::by_age.end(), Entry::by_age, entry_->place);
  return entry_->file;
}

void CachedFile::set(std::shared_ptr<File> file) { entry_ = std::make_shared<Entry>(std::move(file)); }

bool too_many_open_files() { return open_system_files() > 2 * cache_capacity(); }

}  // namespace twinlog::engine
