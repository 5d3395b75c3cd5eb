// The metadata log as a file. Integers are big-endian. It starts with "TWINMETA" and the format's number in
// 32 bits. Each entry then has three fields of 32 bits: the size of its body, the body's CRC-32C, and the
// CRC-32C of those eight bytes. The body follows, with records that are applied all or none.
//
// The first entry's body is the snapshot's position in the log, in 64 bits, and the second is the snapshot.
// When the file passes twice the snapshot's size plus 1 MiB, a new one with a new snapshot is renamed over
// it. A last entry that is incomplete or fails its checksum is cut as a torn tail.

#include <algorithm>
#include <optional>

#include "common/base/binary.h"
#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/mutex.h"
#include "common/records/crc32c.h"
#include "engine/metadata/store.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view magic = "TWINMETA";
constexpr std::uint32_t format_version = 2;
constexpr std::size_t file_header_size = magic.size() + sizeof format_version;
constexpr std::size_t entry_header_size = 3 * sizeof(std::uint32_t);
constexpr std::size_t compaction_slack = 1 << 20;

std::string framed(std::string_view entry) {
  std::string bytes;
  append_big_endian(bytes, static_cast<std::uint32_t>(entry.size()));
  append_big_endian(bytes, records::crc32c(entry));
  append_big_endian(bytes, records::crc32c(bytes));
  return bytes.append(entry);
}

std::string file_start(MetadataOffset position, std::string_view snapshot) {
  std::string bytes{magic};
  append_big_endian(bytes, format_version);
  std::string base;
  append_big_endian(base, position.value);
  return bytes + framed(base) + framed(snapshot);
}

// Nothing unless an intact entry starts there.
std::optional<Bytes> entry_at(const Bytes& file, std::size_t position) {
  BinaryReader reader{file.view().substr(position)};
  if (reader.rest().size() < entry_header_size) return {};
  const std::string_view guarded = reader.rest().substr(0, 2 * sizeof(std::uint32_t));
  const auto size = reader.big_endian<std::uint32_t>();
  const auto checksum = reader.big_endian<std::uint32_t>();
  if (reader.big_endian<std::uint32_t>() != records::crc32c(guarded) || size > reader.rest().size())
    return {};
  if (checksum != records::crc32c(reader.take(size))) return {};
  return file.slice(position + entry_header_size, size);
}

bool any_entry_after(const Bytes& file, std::size_t position) {
  while (++position < file.size()) {
    if (entry_at(file, position)) return true;
  }
  return false;
}

class FileStore final : public MetadataStore {
 public:
  FileStore(Disk& disk, Path path) : disk_(&disk), path_(std::move(path)) {
    if (disk.exists(path_)) load();
  }

  Task<MetadataTail> read(MetadataOffset known, Duration wait) override {
    if (known == end() && wait > Duration{0}) co_await appended_.wait_for(wait);
    MetadataTail tail{.end = end()};
    if (known < base_) tail.snapshot = snapshot_;
    tail.entries.assign(entries_.begin() + (std::clamp(known, base_, end()) - base_), entries_.end());
    co_return tail;
  }

  Task<bool> append(MetadataOffset known, Bytes entry) override {
    const io::Mutex::Lock lock = co_await writing_.lock();
    if (known != end() || !has_begun()) co_return false;
    const std::function<void()> work = [&] { write(framed(entry.view())); };
    co_await io::offload(work);
    entry_bytes_ += entry_header_size + entry.size();
    entries_.push_back(std::move(entry));
    appended_.notify();
    co_return true;
  }

  Task<> seed(MetadataOffset position, Bytes snapshot) override {
    const io::Mutex::Lock lock = co_await writing_.lock();
    if (!has_begun()) co_await rewrite(position, snapshot);
    appended_.notify();
  }

  [[nodiscard]] bool wants_compaction() const override {
    return entry_bytes_ > snapshot_.size() + compaction_slack;
  }

  Task<> compact(MetadataOffset position, Bytes snapshot) override {
    const io::Mutex::Lock lock = co_await writing_.lock();
    if (position > base_) co_await rewrite(position, snapshot);
  }

  Task<bool> leads() override { co_return true; }

 private:
  [[nodiscard]] bool has_begun() const { return base_ > MetadataOffset{0}; }
  [[nodiscard]] MetadataOffset end() const { return base_ + std::ssize(entries_); }

  void load() {
    const Bytes content{read_file(*disk_, path_)};
    std::size_t position = file_header_size;
    const auto next = [&] {
      std::optional<Bytes> entry = entry_at(content, position);
      if (entry) position += entry_header_size + entry->size();
      return entry;
    };
    // The file gets its name only after its snapshot is synced.
    const auto required = [&] {
      const std::optional<Bytes> entry = next();
      if (!entry) throw damage(position, "its checksum is wrong");
      return *entry;
    };
    check_header(content.view());
    base_ = MetadataOffset{BinaryReader{required().view()}.big_endian<std::int64_t>()};
    snapshot_ = required();
    const std::size_t first_entry = position;
    while (std::optional<Bytes> entry = next()) entries_.push_back(std::move(*entry));
    entry_bytes_ = position - first_entry;
    // Each append is synced before the next, so only an entry with nothing after it can be torn.
    if (any_entry_after(content, position)) throw damage(position, "its checksum is wrong");
    file_ = disk_->open(path_);
    end_ = static_cast<std::int64_t>(position);
    if (position < content.size()) {
      log::warning("{}: cut a torn tail of {} bytes", path_.string(), content.size() - position);
      file_->truncate(end_);
    }
    // What a killed process wrote but did not sync is about to be acted on.
    file_->sync();
    disk_->sync_directory(path_.parent_path());
  }

  Task<> rewrite(MetadataOffset position, const Bytes& snapshot) {
    const std::vector<Bytes> later{entries_.begin() + (std::min(position, end()) - base_), entries_.end()};
    std::string tail;
    for (const Bytes& entry : later) tail += framed(entry.view());
    const std::function<void()> work = [&] {
      if (file_) cut_failed_append();
      file_.reset();  // After a failure, either file may have the name.
      replace_file(*disk_, path_, file_start(position, snapshot.view()) + tail);
    };
    co_await io::offload(work);
    base_ = position;
    snapshot_ = snapshot;
    entries_ = later;
    entry_bytes_ = tail.size();
  }

  [[nodiscard]] Error damage(std::size_t position, std::string_view cause) const {
    return Error("{} is damaged at byte {} ({}), and has been left as it is: restore it from a copy",
                 path_.string(), position, cause);
  }

  void check_header(std::string_view content) const {
    if (content.size() < file_header_size || !content.starts_with(magic)) throw damage(0, "it has no header");
    const auto version = load_big_endian<std::uint32_t>(content.substr(magic.size()).data());
    if (version > format_version) {
      throw Error("{} is in format {}, and this Twinlog reads up to format {}: run a newer release",
                  path_.string(), version, format_version);
    }
    if (version < format_version) {
      throw Error("{} is in format {}, which no release of Twinlog wrote: set log.dirs to an empty directory",
                  path_.string(), version);
    }
  }

  void reopen() {
    disk_->sync_directory(path_.parent_path());
    std::shared_ptr<File> file = disk_->open(path_);
    end_ = file->size();
    file_ = std::move(file);
  }

  void cut_failed_append() {
    if (file_->size() > end_) file_->truncate(end_);
  }

  void write(std::string_view bytes) {
    if (!file_) reopen();
    cut_failed_append();
    try {
      file_->write(end_, bytes);
      file_->sync();
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::disk)) throw;
      cut_failed_append();  // A restart would take it for stored, although no later fsync writes it.
      throw;
    }
    end_ += std::ssize(bytes);
  }

  Disk* disk_;
  Path path_;
  std::shared_ptr<File> file_;
  std::int64_t end_ = 0;
  MetadataOffset base_{0};
  Bytes snapshot_;
  std::vector<Bytes> entries_;
  std::size_t entry_bytes_ = 0;
  io::Mutex writing_;
  io::Event appended_;
};

}  // namespace

std::unique_ptr<MetadataStore> open_file_store(Disk& disk, Path file) {
  return std::make_unique<FileStore>(disk, std::move(file));
}

}  // namespace twinlog::engine
