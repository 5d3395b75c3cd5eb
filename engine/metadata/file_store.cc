// The file's format is in docs/engine-metadata.md.

#include <optional>

#include "common/base/binary.h"
#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/records/crc32c.h"
#include "engine/metadata/store.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view magic = "TWINMETA";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t file_header_size = magic.size() + sizeof format_version;
constexpr std::size_t entry_header_size = 3 * sizeof(std::uint32_t);
constexpr std::int64_t compaction_slack = 1 << 20;

std::string framed(std::string_view entry) {
  std::string bytes;
  append_big_endian(bytes, static_cast<std::uint32_t>(entry.size()));
  append_big_endian(bytes, records::crc32c(entry));
  append_big_endian(bytes, records::crc32c(bytes));
  return bytes.append(entry);
}

std::string whole_file(std::string_view snapshot) {
  std::string bytes{magic};
  append_big_endian(bytes, format_version);
  return bytes + framed(snapshot);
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
    if (!disk.exists(path_)) replace_file(disk, path_, whole_file({}));
  }

  void follow(Follower follower) override {
    follower_ = std::move(follower);
    const Bytes content{read_file(*disk_, path_)};
    check_header(content.view());
    std::size_t position = file_header_size;
    while (const auto entry = entry_at(content, position)) {
      replay(*entry, position);
      if (position == file_header_size) snapshot_size_ = static_cast<std::int64_t>(entry->size());
      position += entry_header_size + entry->size();
    }
    // Each append is synced before the next, and the first entry before the file is named, so only a
    // later entry with nothing after it can be torn.
    if (position == file_header_size || any_entry_after(content, position))
      throw damage(position, "its checksum is wrong");
    file_ = disk_->open(path_);
    end_ = static_cast<std::int64_t>(position);
    if (position < content.size()) {
      log::warning("{}: cut a torn tail of {} bytes", path_.string(), content.size() - position);
      file_->truncate(end_);
    }
    // What a killed process wrote but did not sync is about to be acted on.
    file_->sync();
    disk_->sync_folder(path_.parent_path());
  }

  Task<> append(Bytes entry) override {
    const std::function<void()> work = [&] { write(framed(entry.view())); };
    co_await io::offload(work);
    follower_(std::move(entry));
  }

  [[nodiscard]] bool wants_compaction() const override {
    return end_ > (2 * snapshot_size_) + compaction_slack;
  }

  Task<> compact(Bytes snapshot) override {
    const std::function<void()> work = [&] {
      file_.reset();  // After a failure, either file may have the name.
      replace_file(*disk_, path_, whole_file(snapshot.view()));
      snapshot_size_ = static_cast<std::int64_t>(snapshot.size());
      reopen();
    };
    co_await io::offload(work);
  }

 private:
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
  }

  void replay(const Bytes& entry, std::size_t position) {
    try {
      follower_(entry);
    } catch (const Malformed& fault) {
      throw damage(position, fault.what());
    }
  }

  void reopen() {
    disk_->sync_folder(path_.parent_path());
    std::shared_ptr<File> file = disk_->open(path_);
    end_ = file->size();
    file_ = std::move(file);
  }

  void write(std::string_view bytes) {
    if (!file_) reopen();
    if (file_->size() > end_) file_->truncate(end_);  // What a failed append left.
    file_->write(end_, bytes);
    file_->sync();
    end_ += std::ssize(bytes);
  }

  Disk* disk_;
  Path path_;
  std::shared_ptr<File> file_;
  std::int64_t end_ = 0;
  std::int64_t snapshot_size_ = 0;
  Follower follower_;
};

}  // namespace

std::unique_ptr<MetadataStore> open_file_store(Disk& disk, Path file) {
  return std::make_unique<FileStore>(disk, std::move(file));
}

}  // namespace twinlog::engine
