#include "engine/log/disk.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace twinlog::engine {
namespace {

namespace fs = std::filesystem;

void check(std::error_code fault, std::string_view action, const Path& path) {
  if (fault) throw Error(ErrorKind::disk, "cannot {} {}: {}", action, path.string(), fault.message());
}

// Makes a system call, again if a signal interrupts it, and returns its result.
auto call(std::string_view action, const Path& path, auto system_call) {
  auto result = system_call();
  while (result < 0 && errno == EINTR) result = system_call();
  if (result < 0) check({errno, std::generic_category()}, action, path);
  return result;
}

std::atomic<std::size_t> open_file_count = 0;

class SystemFile final : public File {
 public:
  SystemFile(Path path, int flags)
      : path_(std::move(path)),
        descriptor_(call("open", path_, [&] { return ::open(path_.c_str(), flags | O_CLOEXEC, 0666); })) {
    ++open_file_count;
  }
  ~SystemFile() override {
    ::close(descriptor_);
    --open_file_count;
  }
  SystemFile(const SystemFile&) = delete;
  SystemFile& operator=(const SystemFile&) = delete;

  void read(std::int64_t position, std::span<char> into) const override {
    while (!into.empty()) {
      const auto count =
          call("read", path_, [&] { return ::pread(descriptor_, into.data(), into.size(), position); });
      if (count == 0)
        throw Error(ErrorKind::disk, "cannot read {}: it ends before byte {}", path_.string(), position);
      into = into.subspan(static_cast<std::size_t>(count));
      position += count;
    }
  }

  // Unlike readahead() this waits for the pages, and unlike read() it copies none.
  void prefetch(std::int64_t position, std::int64_t size) const override {
    static const int sink = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
    for (off_t next = position; next < position + size;) {
      if (::sendfile(sink, descriptor_, &next, static_cast<std::size_t>(position + size - next)) <= 0) return;
    }
  }

  void write(std::int64_t position, std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto count =
          call("write", path_, [&] { return ::pwrite(descriptor_, bytes.data(), bytes.size(), position); });
      bytes.remove_prefix(static_cast<std::size_t>(count));
      position += count;
    }
  }

  void truncate(std::int64_t size) override {
    call("truncate", path_, [&] { return ::ftruncate(descriptor_, size); });
  }
  void sync() override {
    call("sync", path_, [&] { return ::fdatasync(descriptor_); });
  }
  [[nodiscard]] std::int64_t size() const override {
    struct stat status{};
    call("measure", path_, [&] { return ::fstat(descriptor_, &status); });
    return status.st_size;
  }
  [[nodiscard]] int descriptor() const override { return descriptor_; }

 private:
  Path path_;
  int descriptor_;
};

class SystemDisk final : public Disk {
 public:
  std::shared_ptr<File> open(const Path& file) override { return std::make_shared<SystemFile>(file, O_RDWR); }
  std::shared_ptr<File> create(const Path& file) override {
    return std::make_shared<SystemFile>(file, O_RDWR | O_CREAT | O_TRUNC);
  }

  bool exists(const Path& path) override {
    std::error_code fault;
    const bool found = fs::exists(path, fault);
    check(fault, "look for", path);
    return found;
  }

  Listing list(const Path& directory) override {
    Listing listing;
    std::error_code fault;
    for (fs::directory_iterator at{directory, fault}; !fault && at != end(at); at.increment(fault)) {
      struct stat status{};
      if (::stat(at->path().c_str(), &status) != 0) continue;  // Removed meanwhile.
      listing[at->path().filename()] = {.is_directory = S_ISDIR(status.st_mode), .size = status.st_size};
    }
    check(fault, "list", directory);
    return listing;
  }

  void make_directory(const Path& directory) override {
    std::error_code fault;
    fs::create_directories(directory, fault);
    check(fault, "make the directory", directory);
  }

  void rename(const Path& from, const Path& to) override {
    call("rename", from, [&] { return ::rename(from.c_str(), to.c_str()); });
  }

  void remove(const Path& path) override {
    std::error_code fault;
    fs::remove_all(path, fault);
    check(fault, "remove", path);
  }

  void sync_directory(const Path& directory) override {
    const SystemFile opened{directory, O_RDONLY | O_DIRECTORY};
    call("sync", directory, [&] { return ::fsync(opened.descriptor()); });
  }

  // A lock of this kind also keeps out a second engine in this process, and Apache Kafka.
  std::shared_ptr<File> try_lock(const Path& file) override {
    auto opened = std::make_shared<SystemFile>(file, O_RDWR | O_CREAT);
    struct flock whole_file{};
    whole_file.l_type = F_WRLCK;
    if (::fcntl(opened->descriptor(), F_OFD_SETLK, &whole_file) == 0) return opened;
    if (errno != EAGAIN && errno != EACCES) check({errno, std::generic_category()}, "lock", file);
    return nullptr;
  }

  DiskSpace space(const Path& directory) override {
    std::error_code fault;
    const fs::space_info info = fs::space(directory, fault);
    check(fault, "measure", directory);
    return {static_cast<std::int64_t>(info.capacity), static_cast<std::int64_t>(info.available)};
  }

  std::string boot_id() override {
    std::string id;
    std::ifstream{"/proc/sys/kernel/random/boot_id"} >> id;
    return id;
  }
};

}  // namespace

Disk& system_disk() {
  static SystemDisk disk;
  return disk;
}

std::size_t open_system_files() { return open_file_count; }

std::string read_file(Disk& disk, const Path& file) {
  const auto opened = disk.open(file);
  std::string content(static_cast<std::size_t>(opened->size()), '\0');
  opened->read(0, content);
  return content;
}

void replace_file(Disk& disk, const Path& file, std::string_view content) {
  const Path draft = file.string() + ".new";
  const auto opened = disk.create(draft);
  opened->write(0, content);
  opened->sync();
  disk.rename(draft, file);
  disk.sync_directory(file.parent_path());
}

}  // namespace twinlog::engine
