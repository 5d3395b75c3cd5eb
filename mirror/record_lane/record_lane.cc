#include "mirror/record_lane/record_lane.h"

#include <atomic>
#include <map>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/io/event.h"
#include "common/io/loop.h"
#include "common/rdkafka/partition_consumer.h"
#include "mirror/record_lane/producers.h"

namespace twinlog::mirror {
namespace {

using Kind = rdkafka::Message::Kind;

constexpr Duration tick{250};
constexpr Duration stop_patience{1'000};  // Then a stopping link's queued records are withdrawn.
constexpr Duration slow_link{2'000};
constexpr std::size_t slow_link_weight = std::size_t{256} << 10;
constexpr int messages_per_turn = 10'000;

struct Link {
  Link(LinkOrder link_order, SourceOffset suspect_until)
      : order(std::move(link_order)), outbox(order.id, order.from, suspect_until) {}

  LinkOrder order;
  std::shared_ptr<rdkafka::PartitionConsumer> consumer;  // Whose messages the outbox holds.
  Outbox outbox;
  bool reading = false;
  std::optional<LinkStop> ending;  // Reported once the outbox is empty.
  bool sending = true;
};

class RecordLane final : public Lane {
 public:
  RecordLane(FlowSettings flow, std::size_t memory_budget, LaneListener& listener)
      : flow_(std::move(flow)), budget_(memory_budget), listener_(&listener), producers_(flow_, waker()) {
    io::spawn(run());
  }

  void start(LinkOrder order) override {
    const auto suspect = suspects_.extract(order.source);
    const TopicPartition source = order.source;
    sources_[order.id] = source;
    links_.try_emplace(source, std::move(order), suspect ? suspect.mapped() : SourceOffset{});
    wake();
  }

  void stop(LinkId id) override {
    const auto source = sources_.find(id);
    if (source == sources_.end()) return;
    halt(links_.at(source->second), {.cause = StopCause::requested});
    wake();
  }

 private:
  // Safe on any thread.
  void wake() {
    if (!woken_.exchange(true)) loop_->post([this] { work_.notify(); });
  }
  rdkafka::Wake waker() {
    return [this] { wake(); };
  }

  Task<> run() {
    while (true) {
      if (woken_) {
        co_await io::yield();
      } else {
        co_await work_.wait_until(links_.empty() ? Instant::max() : steady_now() + tick);
      }
      woken_ = false;
      turn(steady_now());
    }
  }

  void turn(Instant now) {
    if (now >= next_renewal_check_) renew_clients(now);
    producers_.poll();
    const bool full = !read();
    std::size_t held = 0;
    for (auto at = links_.begin(); at != links_.end();) {
      Link& link = at->second;
      if (std::optional<LinkStop> stop = advance(link, full, now)) {
        const LinkId id = link.order.id;
        auto consumer = link.consumer;
        release(link, *stop);
        at = links_.erase(at);
        dispose(std::move(consumer));
        listener_->stopped(id, std::move(*stop));
      } else {
        held += link.outbox.weight();
        ++at;
      }
    }
    held_ = held;
    if (full && has_room()) wake();
  }

  // Links move to the new clients as their outboxes empty.
  void renew_clients(Instant now) {
    next_renewal_check_ = now + tick;
    producers_.retire_outdated();
    if (!consumer_ || !consumer_->outdated()) return;
    for (auto& [source, link] : links_) stop_reading(link);
    dispose(std::move(consumer_));
  }

  // The other half of the budget is for what librdkafka has fetched ahead, and for its batches.
  [[nodiscard]] bool has_room() const { return held_ <= budget_ / 2; }

  // Moves what was fetched into the outboxes. False if it stopped for want of memory.
  bool read() {
    if (!consumer_) return true;
    consumer_->poll();
    for (int count = 0; count < messages_per_turn; ++count) {
      if (!has_room()) return false;
      rdkafka::Message message = consumer_->take();
      if (!message) return true;
      const auto link = links_.find(message.partition());
      if (link != links_.end() && link->second.reading) accept(link->second, std::move(message));
    }
    wake();
    return true;
  }

  void accept(Link& link, rdkafka::Message message) {
    const SourceOffset offset{message.offset().value};
    const Kind kind = message.kind();
    if (kind == Kind::end) return link.outbox.skip_to(offset);
    if (kind != Kind::record) {
      return end_reading(link, kind == Kind::barrier ? StopCause::blocked : StopCause::transient,
                         message.reason());
    }
    if (offset < link.outbox.read_to()) return;
    try {
      records::Record record = message.record();
      if (!flow_.topics.transform(link.order.source.topic, record)) return link.outbox.skip_to(offset + 1);
      if (epoch_ms(record.timestamp) == 0) warn_of_zero_timestamp();
      held_ += rdkafka::weight(record);
      link.outbox.add(std::move(record), std::move(message));
    } catch (const Malformed& error) {
      end_reading(link, StopCause::blocked, error.what());
    }
  }

  void warn_of_zero_timestamp() {
    if (std::exchange(zero_timestamp_seen_, true)) return;
    log::warning("{}: the record lane writes a timestamp of 0 as 1; the batch lane keeps it", flow_.name());
  }

  // Returns the link's last word, when that is due.
  std::optional<LinkStop> advance(Link& link, bool full, Instant now) {
    Outbox& outbox = link.outbox;
    if (std::optional<LinkStop> stop = outbox.settle(*listener_, now)) return explain(link, std::move(*stop));
    if (outbox.in_flight()) watch(link, now);
    if (!link.sending) outbox.trim(0);
    if (link.ending && outbox.empty()) {
      link.ending->offset = outbox.reported_to();
      return link.ending;
    }
    try {
      pace_reading(link, full, now);
      if (link.sending && !outbox.empty()) producers_.send(outbox, link.order.target, now);
    } catch (const Error& error) {
      halt(link, {.cause = StopCause::blocked, .reason = error.what()});
    }
    return std::nullopt;
  }

  LinkStop explain(const Link& link, LinkStop stop) {
    // A producer remembers a missing topic or right for a while; its successor asks again.
    if (stop.cause != StopCause::refused) producers_.retire(link.outbox.producer());
    if (!link.sending && stop.cause == StopCause::transient) {
      stop.cause = link.ending->cause;
      stop.reason = link.ending->reason;
      return stop;
    }
    stop.reason =
        fmt::format("site {} {} offset {} of {} for {}: {}", flow_.target_alias,
                    stop.cause == StopCause::transient ? "did not confirm" : "refuses", stop.offset.value,
                    to_string(link.order.source), to_string(link.order.target), stop.reason);
    return stop;
  }

  // librdkafka retries for ever, so giving up is the lane's task.
  void watch(Link& link, Instant now) {
    const auto waited = now - link.outbox.moved_at();
    if (link.sending && waited > flow_.target.request_timeout) {
      std::string reason = producers_.trouble(link.outbox.producer());
      if (reason.empty()) {
        reason = fmt::format("site {} acknowledges no write to {}", flow_.target_alias,
                             to_string(link.order.target));
      }
      halt(link, {.cause = StopCause::transient, .reason = std::move(reason)});
    }
    if (!link.sending && waited > stop_patience) producers_.retire(link.outbox.producer());
  }

  // When memory is short, a slow link gives up its share so that the others can go on.
  void pace_reading(Link& link, bool full, Instant now) {
    Outbox& outbox = link.outbox;
    if (link.ending) return;
    if (!link.reading && outbox.empty()) {
      if (link.consumer != consumer()) dispose(std::exchange(link.consumer, consumer()));
      link.consumer->start(link.order.source, on_wire(outbox.read_to()));
      link.reading = true;
    } else if (full && outbox.weight() > slow_link_weight &&
               (outbox.next_is_suspect() || (outbox.in_flight() && now - outbox.moved_at() > slow_link))) {
      stop_reading(link);
      outbox.trim(slow_link_weight);
    }
  }

  const std::shared_ptr<rdkafka::PartitionConsumer>& consumer() {
    if (consumer_) return consumer_;
    rdkafka::Config config = rdkafka::consumer_config(flow_.source);
    config["isolation.level"] = flow_.read_committed ? "read_committed" : "read_uncommitted";
    config["queued.max.messages.kbytes"] =
        std::to_string(std::clamp<std::size_t>(budget_ / 4 / 1024, 1, 1 << 20));
    config["queued.min.messages"] = std::to_string(std::clamp<std::size_t>(budget_ / 4 / 512, 1, 1'000'000));
    // A fetch is unpacked whole, however well it was compressed.
    config.try_emplace("fetch.max.bytes",
                       std::to_string(std::clamp<std::size_t>(budget_ / 32, 1 << 20, 1 << 26)));
    // A link that starts must wait for the fetch under way.
    config.try_emplace("fetch.wait.max.ms", "200");
    consumer_ = std::make_shared<rdkafka::PartitionConsumer>(flow_.source, std::move(config), waker());
    return consumer_;
  }

  void stop_reading(Link& link) {
    if (std::exchange(link.reading, false)) consumer_->stop(link.order.source);
  }

  // Ends the link after the records that it has read.
  void end_reading(Link& link, StopCause cause, const std::string& reason) {
    stop_reading(link);
    link.ending = {.cause = cause,
                   .reason = fmt::format("site {}: cannot read {} at offset {}: {}", flow_.source_alias,
                                         to_string(link.order.source), link.outbox.read_to().value, reason)};
  }

  // Ends the link after the records that it has sent.
  void halt(Link& link, LinkStop stop) {
    stop_reading(link);
    link.sending = false;
    link.ending = std::move(stop);
  }

  void release(Link& link, const LinkStop& stop) {
    stop_reading(link);
    if (link.outbox.suspect_until() > stop.offset) suspects_[link.order.source] = link.outbox.suspect_until();
    sources_.erase(link.order.id);
  }

  FlowSettings flow_;
  std::size_t budget_;
  LaneListener* listener_;
  io::Loop* loop_ = &io::Loop::current();
  io::Event work_;
  std::atomic<bool> woken_ = false;
  Instant next_renewal_check_;
  std::size_t held_ = 0;
  bool zero_timestamp_seen_ = false;
  std::map<LinkId, TopicPartition> sources_;
  std::map<TopicPartition, SourceOffset> suspects_;  // Of stopped links, for when they start again.

  // Producers borrow from the links' messages, and those from the consumer.
  std::shared_ptr<rdkafka::PartitionConsumer> consumer_;
  std::map<TopicPartition, Link> links_;
  Producers producers_;
};

}  // namespace

std::unique_ptr<Lane> make_record_lane(const FlowSettings& flow, std::size_t memory_budget,
                                       LaneListener& listener) {
  return std::make_unique<RecordLane>(flow, memory_budget, listener);
}

}  // namespace twinlog::mirror
