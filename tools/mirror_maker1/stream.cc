#include "tools/mirror_maker1/stream.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/protocol/names.h"
#include "common/rdkafka/group_consumer.h"
#include "tools/mirror_maker1/writer.h"

namespace twinlog::mirror::maker1 {
namespace {

using Kind = rdkafka::Message::Kind;

constexpr Duration idle_step{100};
constexpr Duration topic_refresh{5'000};
constexpr std::size_t round_weight = std::size_t{8} << 20;

rdkafka::Config member_config(const Job& job, const Source& source, long number) {
  rdkafka::Config config = source.config;
  config["client.id"] = fmt::format("{}-{}", config["group.id"], number);
  config["auto.commit.interval.ms"] = std::to_string(job.commit_interval.count());
  config["queued.max.messages.kbytes"] = "32768";
  config.try_emplace("fetch.max.bytes", "4194304");
  return config;
}

// Records that are read together, written together, and only then marked as done.
struct Round {
  std::vector<Item> items;
  std::size_t weight = 0;
  std::map<TopicPartition, Offset> next;
  std::string failure;  // Why reading cannot go on after these.
};

class Stream {
 public:
  Stream(const Job& job, const Source& source, long number)
      : job_(&job),
        source_(&source),
        consumer_(source.site, member_config(job, source, number)),
        writer_(job) {}

  // Also returns when a new consumer is needed, to use renewed certificates.
  void run(const std::stop_token& stop) {
    while (!stop.stop_requested() && !consumer_.outdated()) {
      if (steady_now() >= refresh_at_) refresh_topics();
      Round round = read();
      try {
        writer_.write(round.items, stop);
      } catch (const Error&) {
        mark_done(round);
        throw;
      }
      mark_done(round);
      if (!round.failure.empty()) throw Error("{}", round.failure);
    }
  }

 private:
  // Topics are matched here because librdkafka's own patterns are not Java's.
  void refresh_topics() {
    const std::optional<rdkafka::Listing> listing = consumer_.list_or_complain();
    if (!listing) return;
    if (!subscribed_ && !target_is_another_cluster(*listing)) return;
    std::set<std::string> topics;
    for (const auto& [topic, partitions] : listing->topics) {
      const bool is_skipped = source_->skips_internal_topics && protocol::is_brokers_own(topic);
      if (!is_skipped && job_->topics.accepts(topic)) topics.insert(topic);
    }
    if (topics.empty())
      log::trouble("topics of " + alias(), fmt::format("no topic on site {} matches yet", alias()));
    if (topics != subscribed_) consumer_.subscribe(topics);
    subscribed_ = std::move(topics);
    refresh_at_ = steady_now() + topic_refresh;
  }

  // False while the target does not respond.
  bool target_is_another_cluster(const rdkafka::Listing& source) {
    const std::optional<rdkafka::Listing> target = writer_.list();
    if (target && target->brokers == source.brokers) {
      throw Error("{} and {} lead to the same brokers, so each topic would be copied onto itself without end",
                  alias(), job_->target.site.alias);
    }
    return target.has_value();
  }

  Round read() {
    Round round;
    while (round.weight < round_weight && round.failure.empty()) {
      const std::uint64_t assignments = consumer_.assignments();
      rdkafka::Message message = consumer_.take(round.next.empty() ? idle_step : Duration{0});
      if (consumer_.assignments() != assignments) round = {};
      if (!message) break;
      add(round, std::move(message));
    }
    return round;
  }

  void add(Round& round, rdkafka::Message message) {
    const TopicPartition partition = message.partition();
    const Kind kind = message.kind();
    if (kind == Kind::end) {
      // Also fixes where `latest` began, so that a restart does not begin later still.
      round.next[partition] = message.offset();
    } else if (kind == Kind::record) {
      records::Record record = message.record();
      round.next[partition] = record.offset + 1;
      round.weight += rdkafka::weight(record);
      round.items.push_back(
          {.source = partition, .record = std::move(record), .message = std::move(message)});
    } else {
      const std::string what = partition.topic.empty() ? "as the group" : to_string(partition);
      const std::string line = fmt::format("site {}: cannot read {}: {}", alias(), what, message.reason());
      if (kind == Kind::retriable_error) return log::trouble(alias() + what, line);
      round.failure = line;
    }
  }

  void mark_done(Round& round) {
    for (const Item& item : round.items) {
      if (!item.done) round.next[item.source] = std::min(round.next[item.source], item.record.offset);
    }
    if (!round.next.empty()) consumer_.mark_done(round.next);
  }

  [[nodiscard]] const std::string& alias() const { return source_->site.alias; }

  const Job* job_;
  const Source* source_;
  rdkafka::GroupConsumer consumer_;
  Writer writer_;
  std::optional<std::set<std::string>> subscribed_;
  Instant refresh_at_;
};

}  // namespace

void run_stream(const Job& job, const Source& source, long number, const std::stop_token& stop) {
  while (!stop.stop_requested()) Stream{job, source, number}.run(stop);
}

}  // namespace twinlog::mirror::maker1
