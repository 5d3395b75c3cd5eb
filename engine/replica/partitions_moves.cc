// The part of Partitions that moves them between log directories.

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

using protocol::ErrorCode;

// A sealed copy whose original has gone is the partition. Any other is what a crash has left of a move.
void Partitions::recover_future_replicas() {
  for (std::size_t index = 0; index < directories_.size(); ++index) {
    const Path futures = directories_[index].path() / future_directory;
    if (!disk_->exists(futures)) continue;
    for (const auto& [name, entry] : disk_->list(futures)) {
      const std::optional<TopicPartition> partition = parse_partition_directory(name);
      if (name.ends_with(deleted_ending)) trash_.push_back(futures / name);
      if (!partition) continue;
      if (locations_.contains(*partition) || !read_claim(*disk_, futures / name)) {
        log::warning("the move of {} to {} was interrupted: ask for it again", name,
                     directories_[index].path().string());
        trash_.push_back(set_aside(*disk_, futures / name, deleted_ending));
        continue;
      }
      for (const DataDirectory& directory : directories_) disk_->sync_directory(directory.path());
      disk_->rename(futures / name, directories_[index].path() / name);
      disk_->sync_directory(directories_[index].path());
      ++directory_counts_[locations_[*partition] = index];
    }
  }
}

ErrorCode Partitions::request_move(const TopicPartition& name, const Path& log_directory) {
  const auto found = std::ranges::find(directories_, log_directory, &DataDirectory::path);
  if (found == directories_.end()) return ErrorCode::log_dir_not_found;
  const auto index = static_cast<std::size_t>(found - directories_.begin());
  const std::shared_ptr<Partition> partition = find(name);
  if (!partition) {
    preferred_directories_[name] = index;
    return ErrorCode::replica_not_available;
  }
  if (!partition->loaded() && !partition->busy()) return ErrorCode::kafka_storage_error;
  const auto earlier = futures_.find(name);
  if (earlier != futures_.end() && earlier->second.directory == index) return ErrorCode::none;
  // An earlier move may be past cancelling, so even the present directory is asked for.
  if (earlier != futures_.end() || place(name) != index) futures_[name] = {index};
  move_requested_.notify();
  return ErrorCode::none;
}

Task<> Partitions::run_moves() {
  while (true) {
    while (futures_.empty()) co_await move_requested_.wait();
    const auto round = futures_;
    for (const auto& entry : round) co_await move(entry.first);
    if (!futures_.empty()) co_await io::sleep_for(Duration{100});
  }
}

Task<> Partitions::move(TopicPartition name) {
  constexpr std::size_t largest_piece = 8 << 20;
  if (!futures_.contains(name)) co_return;
  const std::shared_ptr<Partition> partition = find(name);
  const std::size_t to = futures_.at(name).directory;
  const auto is_wanted = [&] {
    return find(name) == partition && futures_.contains(name) && futures_.at(name).directory == to;
  };
  const Replica::MovePace pace = [&](const LogCopy& copy, std::int64_t bytes) -> Task<std::int64_t> {
    if (is_wanted()) futures_[name] = {to, copy.size(), copy.end_offset()};
    move_throttle_.restart_at_rate(config_->move_throttle);
    move_throttle_.charge(static_cast<std::size_t>(bytes), steady_now());
    co_await io::sleep_for(
        std::chrono::ceil<Duration>(std::max(move_throttle_.due(), steady_now()) - steady_now()));
    const auto piece =
        static_cast<std::int64_t>(std::clamp<std::size_t>(move_throttle_.portion(), 1, largest_piece));
    co_return is_wanted() ? piece : 0;
  };
  const std::string destination = directories_[to].path().string();
  try {
    if (place(name) != to) {
      const std::optional<Path> old = co_await partition->move_to(directories_[to].path(), pace);
      if (!old) co_return;
      trash_.push_back(*old);
      --directory_counts_[std::exchange(locations_.at(name), to)];
      ++directory_counts_[to];
      log::info("moved {} to {}", to_string(name), destination);
    }
  } catch (const Error& fault) {
    log::error("cannot move {} to {}, so it stays where it is: {}", to_string(name), destination,
               fault.what());
  }
  if (is_wanted()) futures_.erase(name);
}

}  // namespace twinlog::engine
