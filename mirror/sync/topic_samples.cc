#include "mirror/sync/topic_samples.h"

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {
namespace {

using SampleVisitor = std::function<bool(const records::Record&)>;

// Markers may end a log, so a sample looks back this many offsets.
constexpr std::int64_t sample_depth = 100;
// The most offsets of the original that are searched, from the first with the sample's timestamp.
constexpr std::int64_t search_depth = 20'000;
constexpr client::PartitionReader::Options sample_options{protocol::IsolationLevel::read_uncommitted,
                                                          256 << 10};

struct Sample {
  Timestamp time;
  std::optional<std::string> key;
  std::optional<std::string> value;
  bool is_mirror_record = false;
};

// Two aliases, and a version of 0 with a time.
bool is_heartbeat(const records::Record& record) {
  constexpr std::size_t value_size = sizeof(std::int16_t) + sizeof(std::int64_t);
  return record.key && record.key->starts_with('\0') && record.value && record.value->size() == value_size &&
         record.value->starts_with(std::string_view{"\0\0", 2});
}

Task<std::optional<Sample>> last_record(client::Cluster& site, const SamplePlace& place) {
  std::optional<Sample> sample;
  const SampleVisitor keep = [&](const records::Record& record) {
    sample = {record.timestamp, std::optional<std::string>{record.key},
              std::optional<std::string>{record.value},
              is_heartbeat(record) || mm2::read_checkpoint(record).has_value()};
    return true;
  };
  client::PartitionReader reader{site, place.partition, std::max(place.start, place.end - sample_depth),
                                 place.end, sample_options};
  co_await reader.visit_records(keep);
  co_return sample;
}

Task<std::optional<bool>> holds_sample(client::Cluster& site, const TopicPartition& partition,
                                       const Sample& sample) {
  const client::TopicLayout layout = co_await site.describe_topic(partition.topic);
  client::throw_if_error(layout.error, "describing " + partition.topic);
  if (partition.partition >= std::ssize(layout.leaders)) co_return false;
  const Offset start = co_await client::list_offset(site, partition, protocol::earliest_timestamp);
  const Offset end = co_await client::list_offset(site, partition, protocol::latest_timestamp);
  Offset from = start;
  if (sample.time != no_timestamp) from = co_await client::list_offset(site, partition, sample.time);
  bool is_found = false;
  const SampleVisitor search = [&](const records::Record& record) {
    is_found = record.timestamp == sample.time && record.key == sample.key && record.value == sample.value;
    return !is_found;
  };
  if (from.known()) {
    client::PartitionReader reader{site, partition, from, std::min(end, from + search_depth), sample_options};
    co_await reader.visit_records(search);
  }
  const bool may_have_expired = start > Offset{0} && (from == start || start == end);
  if (!is_found && may_have_expired) co_return std::nullopt;
  co_return is_found;
}

}  // namespace

Task<SamplePlaces> find_sample_places(client::Cluster& site, const client::TopicLayouts& layouts,
                                      std::vector<std::string> topics) {
  SamplePlaces places;
  std::vector<TopicPartition> partitions;
  for (const std::string& topic : topics) {
    const auto layout = layouts.find(topic);
    if (layout == layouts.end()) continue;
    for (const TopicPartition& each : layout->second.partitions(topic)) partitions.push_back(each);
  }
  if (partitions.empty()) co_return places;
  const client::LogRanges ranges = co_await client::list_ranges(site, partitions);
  const auto& [starts, ends] = ranges;
  std::vector<std::string> unlisted;
  for (const TopicPartition& partition : partitions) {
    const SamplePlace place{partition, starts.at(partition).offset, ends.at(partition).offset};
    std::optional<SamplePlace>& found = places[partition.topic];
    if (!place.start.known() || !place.end.known()) {
      unlisted.push_back(partition.topic);
    } else if (!found && place.start < place.end) {
      found = place;
    }
  }
  for (const std::string& topic : unlisted) {
    if (!places[topic]) places.erase(topic);
  }
  co_return places;
}

Task<std::optional<bool>> holds_mirror_records(client::Cluster& site, SamplePlace place) {
  try {
    const std::optional<Sample> sample = co_await last_record(site, place);
    if (sample) co_return sample->is_mirror_record;
  } catch (const Error& failure) {
    log::debug("cannot tell what {} holds: {}", place.partition.topic, failure.what());
  }
  co_return std::nullopt;
}

Task<std::optional<bool>> is_copy_of(client::Cluster& site, SamplePlace place, client::Cluster& other_site,
                                     std::string original) {
  try {
    const std::optional<Sample> sample = co_await last_record(site, place);
    const TopicPartition partition{original, place.partition.partition};
    if (sample) co_return co_await holds_sample(other_site, partition, *sample);
  } catch (const Error& failure) {
    log::debug("cannot compare {} with {}: {}", place.partition.topic, original, failure.what());
  }
  co_return std::nullopt;
}

}  // namespace twinlog::mirror
