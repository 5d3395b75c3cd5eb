#include "tools/kafka_tools/clients/reader.h"

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/config/values.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::pipes {
namespace {

using Kind = rdkafka::Message::Kind;
using Starts = std::map<TopicPartition, Offset>;

constexpr Duration look_interval{5'000};
constexpr Duration eager_look_interval{500};  // While there is nothing to read.

// The mirror's defaults differ from those of Kafka's tools.
std::string stated_or(const client::SiteSettings& site, const std::string& key, const std::string& fallback) {
  const auto found = site.properties.find(key);
  return found == site.properties.end() ? fallback : found->second;
}

Task<Starts> offsets_at(client::Cluster& cluster, const std::vector<TopicPartition>& partitions,
                        Timestamp time, protocol::IsolationLevel isolation) {
  const client::ListedOffsets listed = co_await client::list_offsets(cluster, partitions, time, isolation);
  Starts starts;
  for (const auto& [partition, offset] : listed) starts[partition] = offset.get();
  co_return starts;
}

void require_within_log(const client::SiteSettings& site, const TopicPartition& partition, Offset offset) {
  const Offset start = admin::ask(site, client::list_offset, partition, protocol::earliest_timestamp);
  const Offset end = admin::ask(site, client::list_offset, partition, protocol::latest_timestamp);
  if (offset < start || offset > end)
    throw Error("--offset must be from {} to {}, where {} begins and ends", start.value, end.value,
                to_string(partition));
}

std::set<std::string> names_in(const std::map<std::string, std::int32_t>& topics) {
  std::set<std::string> names;
  for (const auto& [name, partitions] : topics) names.insert(name);
  return names;
}

}  // namespace

Reader::Reader(const client::SiteSettings& site, Reading reading)
    : reading_(std::move(reading)),
      alias_(site.alias),
      commits_(properties::parse_boolean(stated_or(site, "enable.auto.commit", "true")) == true) {
  const admin::FoundTopics found = admin::ask(site, admin::find_topics, reading_.topics);
  for (const auto& [name, topic] : found.topics) known_[name] = topic.partition_count();
  if (known_.empty() && reading_.partition)
    throw Error("site {} has no topic {}; see `twinlog topics --list`", alias_, found.missing.at(0));
  if (known_.empty()) log::warning("site {} has no such topic yet; waiting for it", alias_);
  next_look_ = steady_now() + (known_.empty() ? eager_look_interval : look_interval);

  rdkafka::Config config = rdkafka::consumer_config(site);
  config.insert(reading_.tuning.begin(), reading_.tuning.end());
  config["isolation.level"] = properties::lower_case(stated_or(site, "isolation.level", "read_uncommitted"));
  config["auto.offset.reset"] = properties::lower_case(stated_or(site, "auto.offset.reset", "latest"));
  // A full queue makes librdkafka 2.0 pause for a second, so only its size in bytes is to fill it.
  config["queued.min.messages"] = "10000000";
  if (reading_.partition || stated_or(site, "group.id", "").empty()) {
    start_alone(site, found, std::move(config));
  } else {
    join(site, found, std::move(config));
  }
}

void Reader::join(const client::SiteSettings& site, const admin::FoundTopics& found, rdkafka::Config config) {
  std::string& reset = config["auto.offset.reset"];
  if (reset == "none") reset = "error";
  if (found.topics.empty()) reset = "earliest";  // All that a new topic holds is new.
  for (const std::string key :
       {"group.id", "group.instance.id", "auto.commit.interval.ms", "max.poll.interval.ms"}) {
    if (const std::string value = stated_or(site, key, ""); !value.empty()) config[key] = value;
  }
  member_.emplace(site, std::move(config));
  if (!known_.empty()) member_->subscribe(names_in(known_));
}

void Reader::start_alone(const client::SiteSettings& site, const admin::FoundTopics& found,
                         rdkafka::Config config) {
  std::vector<TopicPartition> partitions = client::partitions_of(found.topics);
  if (reading_.partition)
    std::erase_if(partitions,
                  [&](const TopicPartition& each) { return each.partition != reading_.partition; });
  if (reading_.partition && partitions.empty()) {
    const auto& [topic, count] = *known_.begin();
    throw Error("topic {} has no partition {}; its last is {}", topic, *reading_.partition, count - 1);
  }
  Starts starts;
  if (reading_.offset.known()) {
    require_within_log(site, partitions.at(0), reading_.offset);
    starts[partitions.front()] = reading_.offset;
  } else {
    const Timestamp time =
        config["auto.offset.reset"] == "earliest" ? protocol::earliest_timestamp : protocol::latest_timestamp;
    const auto isolation = config["isolation.level"] == "read_committed"
                               ? protocol::IsolationLevel::read_committed
                               : protocol::IsolationLevel::read_uncommitted;
    starts = admin::ask(site, offsets_at, partitions, time, isolation);
  }
  config["auto.offset.reset"] = "earliest";  // For when retention overtakes the reader.
  loner_.emplace(site, std::move(config));
  for (const auto& [partition, offset] : starts) loner_->start(partition, offset);
}

rdkafka::Handle& Reader::handle() { return member_ ? static_cast<rdkafka::Handle&>(*member_) : *loner_; }

// Topics are matched here because librdkafka's own patterns are not Java's.
void Reader::look_for_more() {
  const std::optional<rdkafka::Listing> listing = handle().list_or_complain();
  if (listing && !reading_.partition) {
    const std::size_t topics_before = known_.size();
    for (const auto& [topic, partitions] : listing->topics) {
      if (!reading_.topics.accepts(topic)) continue;
      for (std::int32_t& next = known_[topic]; next < partitions; ++next) {
        if (loner_) loner_->start({topic, next}, rdkafka::log_start);
      }
    }
    if (member_ && known_.size() != topics_before) member_->subscribe(names_in(known_));
  }
  next_look_ = steady_now() + (known_.empty() ? eager_look_interval : look_interval);
}

rdkafka::Message Reader::take(Duration timeout) {
  if (steady_now() >= next_look_) look_for_more();
  if (loner_) loner_->poll();
  if (handle().refused()) throw Error("{}", handle().trouble());
  rdkafka::Message message = member_ ? member_->take(timeout) : loner_->take(timeout);
  if (!message || message.kind() == Kind::record || message.kind() == Kind::end) return message;
  const TopicPartition partition = message.partition();
  const std::string what = partition.topic.empty() ? "as the group" : partition.topic;
  const std::string line = fmt::format("site {}: cannot read {}: {}", alias_, what, message.reason());
  if (message.kind() == Kind::fatal_error) throw Error("{}", line);
  log::trouble(what, line);
  return {};
}

void Reader::require_site() {
  if (!handle().trouble().empty() && !handle().list_or_complain()) throw Error("{}", handle().trouble());
}

void Reader::mark(const rdkafka::Message& message) {
  if (!member_ || !commits_) return;
  marked_[message.partition()] = message.offset() + (message.kind() == Kind::record ? 1 : 0);
}

void Reader::commit() {
  if (!marked_.empty()) member_->mark_done(std::exchange(marked_, {}));
}

}  // namespace twinlog::mirror::pipes
