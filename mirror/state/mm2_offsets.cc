#include "mirror/state/mm2_offsets.h"

#include <algorithm>

#include "common/client/partition_io.h"
#include "common/config/values.h"
#include "common/io/loop.h"
#include "common/records/partitioner.h"
#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {
namespace {

// Its value is where the link's copies end on the target, in decimal.
constexpr std::string_view our_mark = "twinlog";

TargetOffset copies_end_in(const records::Header& mark) {
  return TargetOffset{properties::parse_integer(mark.value.value_or("")).value_or(-1)};
}

}  // namespace

Mm2Offsets::Mm2Offsets(client::Cluster& target, std::string topic, std::string connector,
                       std::string source_alias)
    : target_(&target),
      topic_(std::move(topic)),
      connector_(std::move(connector)),
      source_alias_(std::move(source_alias)) {}

Task<> Mm2Offsets::read() {
  const client::TopicLayout layout = co_await target_->describe_topic(topic_);
  if (layout.error == protocol::ErrorCode::unknown_topic_or_partition) co_return;
  client::throw_if_error(layout.error, fmt::format("reading {} on {}", topic_, target_->alias()));
  read_up_to_.resize(layout.leaders.size());
  std::vector<Task<>> reads;
  reads.reserve(read_up_to_.size());
  for (std::int32_t partition = 0; partition < std::ssize(read_up_to_); ++partition) {
    reads.push_back(read_partition(partition));
  }
  co_await io::all_of(std::move(reads));
}

// Calls may overlap. So entries count only once a reading is complete, and no other has ended meanwhile.
Task<> Mm2Offsets::read_partition(std::int32_t partition) {
  const TopicPartition name{topic_, partition};
  const auto index = static_cast<std::size_t>(partition);
  std::map<std::string, Mm2Offset> read;
  const std::function<void(const records::Record&)> visit = [&read](const records::Record& record) {
    if (!record.key) return;
    const auto mark = std::ranges::find(record.headers, our_mark, &records::Header::key);
    const bool ours = mark != record.headers.end();
    read[std::string{*record.key}] = {mm2::read_position_value(record.value), ours, record.offset,
                                      ours ? copies_end_in(*mark) : TargetOffset{}};
  };
  Offset from;
  Offset end;
  do {
    read.clear();
    from = read_up_to_[index];
    try {
      end = co_await client::read_to_end(*target_, name, from, visit);
    } catch (const Error&) {
      read_up_to_[index] = {};  // The partition may have lost its tail, so the next call reads it all.
      throw;
    }
  } while (read_up_to_[index] != from);
  read_up_to_[index] = end;
  for (const auto& [key, entry] : read) {
    by_key_[key] = entry;
    if (entry.ours && !entry.next) by_key_.erase(key);
  }
}

const Mm2Offset* Mm2Offsets::find(const TopicPartition& source) const {
  const auto found = by_key_.find(mm2::position_key(connector_, source_alias_, source));
  return found == by_key_.end() ? nullptr : &found->second;
}

Task<> Mm2Offsets::write(const std::map<TopicPartition, Position>& positions) {
  if (positions.empty()) co_return;
  const client::TopicLayout layout = co_await target_->describe_topic(topic_);
  const std::string what = fmt::format("writing to {} on {}", topic_, target_->alias());
  client::throw_if_error(layout.error, what);
  if (layout.leaders.empty()) throw client::kafka_error(protocol::ErrorCode::leader_not_available, what);

  std::map<std::int32_t, std::vector<client::Message>> by_partition;
  for (const auto& [source, position] : positions) {
    const SourceOffset offset = position.next;
    const client::Message::Header mark{our_mark, std::to_string(position.copies_end.value)};
    const std::string key = mm2::position_key(connector_, source_alias_, source);
    by_partition[records::partition_for_key(key, static_cast<std::int32_t>(layout.leaders.size()))].push_back(
        {key, offset.known() ? std::optional{mm2::position_value(offset)} : std::nullopt, {mark}});
  }
  std::vector<Task<>> writes;
  writes.reserve(by_partition.size());
  for (const auto& [partition, messages] : by_partition) {
    writes.push_back(client::append(*target_, {topic_, partition}, messages));
  }
  co_await io::all_of(std::move(writes));
}

}  // namespace twinlog::mirror
