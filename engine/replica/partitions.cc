#include "engine/replica/partitions.h"

#include <algorithm>
#include <atomic>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/threads.h"
#include "engine/log/partition_directory.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick = 200ms;
constexpr Duration checkpoint_interval = 1min;
constexpr Duration watermark_interval = 5s;
constexpr std::size_t closing_threads = 8;

// Sleeps for a time that an operator may change meanwhile.
Task<> pause(const Duration& length) {
  const Instant start = steady_now();
  do {
    co_await io::sleep_for(std::clamp<Duration>(length, 10ms, 1s));
  } while (std::chrono::floor<Duration>(steady_now() - start) < length);
}

void report_offline(const Partition& partition, const Error& fault) {
  log::trouble("loading " + partition.directory().string(),
               fmt::format("{} is offline: {}", to_string(partition.spec().name), fault.what()));
}

std::vector<std::shared_ptr<Partition>> select(const Partitions::ByName& partitions, const auto& wanted) {
  std::vector<std::shared_ptr<Partition>> selected;
  for (const auto& [name, partition] : partitions) {
    if (wanted(*partition)) selected.push_back(partition);
  }
  return selected;
}

}  // namespace

Partitions::Partitions(Disk& disk, std::vector<DataDirectory> directories, const StorageConfig& config,
                       WasRemoved was_removed)
    : disk_(&disk),
      directories_(std::move(directories)),
      config_(&config),
      directory_counts_(directories_.size()),
      was_removed_(std::move(was_removed)),
      watermarks_(read_watermarks(disk, directories_.front().path())) {
  for (std::size_t index = 0; index < directories_.size(); ++index) {
    const Path& directory = directories_[index].path();
    for (const auto& [name, entry] : disk.list(directory)) {
      if (entry.is_directory && name.ends_with(deleted_ending)) trash_.push_back(directory / name);
      if (entry.is_directory && name.ends_with(stray_ending)) strays_.add(directory / name);
      const auto partition = parse_partition_directory(name);
      if (!entry.is_directory || !partition) continue;
      const auto [location, first] = locations_.emplace(*partition, index);
      if (!first) {
        throw Error("{} is in both {} and {}: move one of them out of log.dirs", name,
                    directories_[location->second].path().string(), directory.string());
      }
      ++directory_counts_[index];
    }
  }
  recover_future_replicas();
}

std::size_t Partitions::place(const TopicPartition& name) {
  auto chosen = std::ranges::min_element(directory_counts_);
  if (const auto preferred = preferred_directories_.extract(name))
    chosen = directory_counts_.begin() + static_cast<std::ptrdiff_t>(preferred.mapped());
  const auto [location, is_new] = locations_.emplace(name, chosen - directory_counts_.begin());
  if (is_new) ++*chosen;
  return location->second;
}

void Partitions::open(const PartitionSpec& spec) {
  std::shared_ptr<Partition>& partition = partitions_[spec.name];
  if (partition) {
    partition->configure(spec);
    return;
  }
  const bool adopted = adopt_stray(spec);
  const bool has_directory = locations_.contains(spec.name);
  lacks_a_log_ |= is_opening_ && spec.must_have_log && (adopted || !has_directory);
  const Path directory = directories_[place(spec.name)].path() / to_string(spec.name);
  partition = std::make_shared<Partition>(*disk_, directory, spec);
  if (is_opening_ && has_directory) {
    unrecovered_.emplace_back(partition, adopted);
  } else {
    load(*partition, adopted);
  }
}

bool Partitions::adopt_stray(const PartitionSpec& spec) try {
  // Under a leader that lacks its records, the log would only be truncated.
  const PartitionRegistration& registration = spec.registration;
  if (registration.leader.known() && registration.replicas.size() > 1 && !spec.must_have_log) return false;
  std::optional<Path> stray = strays_.find(spec.topic_id, spec.name.partition);
  if (!stray) stray = strays_.find(spec.adopts, spec.name.partition);
  if (!stray || removed_.contains(spec.name)) return false;

  if (const auto location = locations_.find(spec.name); location != locations_.end()) {
    const Path present = directories_[location->second].path() / to_string(spec.name);
    const std::optional<DirectoryClaim> claim = read_claim(*disk_, present);
    if (!claim || claim->topic_id == spec.topic_id) return false;
    delete_or_set_aside(spec.name, present);
    --directory_counts_[locations_.extract(location).mapped()];
  }
  const auto holder = std::ranges::find(directories_, stray->parent_path(), &DataDirectory::path);
  ++directory_counts_[locations_[spec.name] = static_cast<std::size_t>(holder - directories_.begin())];
  strays_.adopt(*stray, spec.name, {spec.topic_id, registration.leader_epoch});
  return true;
} catch (const Error& fault) {
  if (!fault.is(ErrorKind::disk)) throw;
  log::error("cannot adopt a stray directory as {}: {}", to_string(spec.name), fault.what());
  return false;
}

void Partitions::delete_or_set_aside(const TopicPartition& name, const Path& directory) {
  const std::optional<DirectoryClaim> claim = read_claim(*disk_, directory);
  if (claim && was_removed_(*claim, name.partition)) {
    log::info("{} was deleted or moved to other brokers while this one was down", to_string(name));
    trash_.push_back(set_aside(*disk_, directory, deleted_ending));
  } else {
    strays_.add(set_aside(*disk_, directory, stray_ending));
    has_new_strays_ = true;
  }
}

void Partitions::claim_directory(const Partition& partition) {
  const PartitionSpec& spec = partition.spec();
  const std::optional<DirectoryClaim> claim = read_claim(*disk_, partition.directory());
  if (claim && claim->topic_id == spec.topic_id) return;
  if (claim) {
    delete_or_set_aside(spec.name, partition.directory());
  } else if (has_only_unsynced_records(*disk_, partition.directory())) {
    log::warning(
        "{} starts empty: a loss of power took its topic id, so its unsynced records may be those of a "
        "deleted topic. They are kept in {}: remove that once you are sure that it is not needed",
        to_string(spec.name), set_aside(*disk_, partition.directory(), stray_ending).string());
  }
  write_claim(*disk_, partition.directory(), {spec.topic_id, spec.registration.leader_epoch});
}

Offset Partitions::stored_watermark(const PartitionSpec& spec) const {
  const auto found = watermarks_.find({spec.topic_id, spec.name.partition});
  return found == watermarks_.end() ? Offset{} : found->second;
}

void Partitions::load(Partition& partition, bool adopted) try {
  const PartitionSpec& spec = partition.spec();
  if (removed_.contains(spec.name)) return;
  claim_directory(partition);
  partition.load(adopted || directories_[place(spec.name)].after_reboot(), stored_watermark(spec),
                 wall_now());
} catch (const Error& fault) {
  report_offline(partition, fault);
}

Task<> Partitions::load_off_loop(std::shared_ptr<Partition> partition, bool adopted) {
  const PartitionSpec& spec = partition->spec();
  if (find(spec.name) != partition || removed_.contains(spec.name) || partition->loaded() ||
      partition->busy())
    co_return;
  try {
    claim_directory(*partition);
    const bool after_reboot = adopted || directories_[place(spec.name)].after_reboot();
    co_await partition->load_off_loop(after_reboot, stored_watermark(spec));
    log::resolved("loading " + partition->directory().string(), to_string(spec.name) + " is online");
  } catch (const Error& fault) {
    report_offline(*partition, fault);
  }
}

Task<> Partitions::recover() {
  constexpr std::size_t at_once = 4;
  const auto logs = std::exchange(unrecovered_, {});
  const std::function<Task<>(std::size_t)> step = [&](std::size_t index) {
    return load_off_loop(logs[index].first, logs[index].second);
  };
  co_await io::for_each_index(logs.size(), at_once, step);
  for (DataDirectory& directory : directories_) directory.mark_recovered();
}

bool Partitions::has_lost_records() const {
  return lacks_a_log_ || std::ranges::any_of(partitions_, [&](const auto& entry) {
           return entry.second->may_have_lost_writes() ||
                  entry.second->end_offset() < stored_watermark(entry.second->spec());
         });
}

void Partitions::finish_opening() {
  is_opening_ = false;
  std::erase_if(locations_, [&](const auto& entry) {
    const auto& [name, location] = entry;
    if (partitions_.contains(name)) return false;
    const Path directory = directories_[location].path() / to_string(name);
    if (!read_claim(*disk_, directory)) {
      log::warning("{} belongs to no topic: remove it once you are sure that it is not needed",
                   directory.string());
      return false;
    }
    delete_or_set_aside(name, directory);
    --directory_counts_[location];
    return true;
  });
  strays_.report();
}

void Partitions::remove(const TopicPartition& name) {
  auto node = partitions_.extract(name);
  if (!node) return;
  node.mapped()->retire();
  futures_.erase(name);
  removed_.emplace(name,
                   Removed{node.mapped(), was_removed_({node.mapped()->spec().topic_id}, name.partition)});
  discard_removed();
}

// Work on another thread names files by path, so a directory keeps its name until that has ended.
void Partitions::discard_removed() {
  std::erase_if(removed_, [this](const auto& entry) {
    const TopicPartition& name = entry.first;
    const auto& [partition, is_confirmed] = entry.second;
    if (partition->busy()) return false;
    try {
      const Path& directory = partition->directory();
      if (disk_->exists(directory)) {
        const std::optional<DirectoryClaim> claim = read_claim(*disk_, directory);
        if (is_confirmed && (!claim || claim->topic_id == partition->spec().topic_id)) {
          trash_.push_back(set_aside(*disk_, directory, deleted_ending));
        } else {
          delete_or_set_aside(name, directory);
        }
      }
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::disk)) throw;
      log::trouble("deleting " + to_string(name), fault.what());
      return false;
    }
    if (!partitions_.contains(name)) --directory_counts_[locations_.extract(name).mapped()];
    return true;
  });
}

std::shared_ptr<Partition> Partitions::find(const TopicPartition& name) const {
  const auto found = partitions_.find(name);
  return found == partitions_.end() ? nullptr : found->second;
}

std::vector<TopicPartition> Partitions::led_of(std::string_view topic) const {
  std::vector<TopicPartition> names;
  for (auto each = partitions_.lower_bound({std::string{topic}, 0});
       each != partitions_.end() && each->first.topic == topic; ++each) {
    if (each->second->leads()) names.push_back(each->first);
  }
  return names;
}

Appended Partitions::append_marker(const TopicPartition& name, const records::Marker& marker, Timestamp now) {
  const auto partition = find(name);
  if (!partition) return {protocol::ErrorCode::unknown_topic_or_partition};
  const Appended appended = partition->append_marker(marker, now);
  const auto listener = marker_listeners_.find(name.topic);
  if (appended.error == protocol::ErrorCode::none && listener != marker_listeners_.end()) {
    listener->second(name.partition, marker);
  }
  return appended;
}

void Partitions::listen_for_markers(std::string topic, MarkerListener listener) {
  marker_listeners_[std::move(topic)] = std::move(listener);
}

void Partitions::start_maintenance() {
  tasks_.spawn(run_flusher());
  tasks_.spawn(run_retention());
  tasks_.spawn(run_cleaner());
  tasks_.spawn(run_moves());
  tasks_.spawn(run_housekeeping());
  tasks_.spawn(run_watermark_checkpoints());
}

Task<> Partitions::run_flusher() {
  for (Instant next_checkpoint = steady_now() + checkpoint_interval;;) {
    const Timestamp now = wall_now();
    const bool periodic = steady_now() >= next_checkpoint;
    if (periodic) {
      next_checkpoint = steady_now() + checkpoint_interval;
      for (const auto& [name, partition] : partitions_) {
        partition->sweep(now, config_->producer_id_expiration);
        partition->forget_marker_attempts();
      }
    }
    const auto due = select(
        partitions_, [&](Partition& each) { return each.lost_writes() || each.sync_due(now, periodic); });
    for (const auto& partition : due) {
      if (const auto kind = partition->sync_due(now, periodic)) co_await partition->sync(*kind);
      if (const auto& loss = partition->lost_writes()) {
        throw FatalError("{}: check the disk, and start this broker again, which truncates the log there",
                         *loss);
      }
    }
    co_await io::sleep_for(tick);
  }
}

Task<> Partitions::run_retention() {
  while (true) {
    co_await pause(config_->retention_check_interval);
    if (steady_now() < keeps_all_until_) continue;
    for (const auto& [name, partition] : partitions_) partition->expire(wall_now());
  }
}

Task<> Partitions::run_cleaner() {
  while (true) {
    co_await pause(config_->cleaner_backoff);
    if (steady_now() < keeps_all_until_) continue;
    const auto compacted =
        select(partitions_, [](Partition& each) { return each.spec().config.cleanup_policy.compact; });
    for (const auto& partition : compacted) {
      if (config_->cleaner_enabled) co_await partition->clean(wall_now(), config_->cleaner_buffer_bytes);
    }
  }
}

// Removes deleted directories, and reloads offline partitions.
Task<> Partitions::run_housekeeping() {
  while (true) {
    co_await io::sleep_for(1s);
    discard_removed();
    strays_.report();
    const auto offline = select(partitions_, std::not_fn(&Partition::loaded));
    for (const auto& partition : offline) co_await load_off_loop(partition, false);
    const std::vector<Path> trash = std::exchange(trash_, {});
    const std::function<void()> empty_trash = [&] {
      for (const Path& directory : trash) disk_->remove(directory);
    };
    try {
      if (!trash.empty()) co_await io::offload(empty_trash);
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::disk)) throw;
      log::trouble("deleting directories", fault.what());
      trash_.insert(trash_.end(), trash.begin(), trash.end());
    }
  }
}

bool Partitions::gather_watermarks() {
  Watermarks now;
  for (const auto& [name, partition] : partitions_) {
    const PartitionSpec& spec = partition->spec();
    if (spec.registration.replicas.size() > 1)
      now[{spec.topic_id, name.partition}] = partition->high_watermark();
  }
  return std::exchange(watermarks_, now) != now;
}

Task<> Partitions::run_watermark_checkpoints() {
  const std::function<void()> write = [this] {
    write_watermarks(*disk_, directories_.front().path(), watermarks_);
  };
  while (true) {
    co_await io::sleep_for(watermark_interval);
    if (gather_watermarks()) co_await io::offload(write);
  }
}

// Syncs spend their time waiting, and the file system commits those that wait together.
bool Partitions::close() {
  if (gather_watermarks()) write_watermarks(*disk_, directories_.front().path(), watermarks_);
  const auto open = select(partitions_, [](Partition& /*each*/) { return true; });
  std::atomic<bool> all_closed = true;
  io::call_on_threads(closing_threads, open.size(), [&](std::size_t index) {
    if (!open[index]->close()) all_closed = false;
  });
  return all_closed;
}

}  // namespace twinlog::engine
