#include "mirror/record_lane/record_lane.h"

#include <map>

#include "common/base/log.h"
#include "mirror/record_lane/producers.h"
#include "mirror/record_lane/reading.h"
#include "mirror/record_lane/record_feed.h"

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
  RecordLane(LaneContext& context, LaneListener& listener)
      : context_(&context), listener_(&listener), producers_(flow(), bell_.ringer()) {
    io::spawn(run());
  }

  void start(LinkOrder order) override {
    const auto suspect = suspects_.extract(order.source);
    const TopicPartition source = order.source;
    sources_[order.id] = source;
    links_.try_emplace(source, std::move(order), suspect ? suspect.mapped() : SourceOffset{});
    bell_.ring();
  }

  void stop(LinkId id) override {
    const auto source = sources_.find(id);
    if (source == sources_.end()) return;
    halt(links_.at(source->second), {.cause = StopCause::requested});
    bell_.ring();
  }

 private:
  [[nodiscard]] const FlowSettings& flow() const { return context_->flow->settings; }

  Task<> run() {
    while (true) {
      co_await bell_.wait_until(links_.empty() ? Instant::max() : steady_now() + tick);
      turn(steady_now());
    }
  }

  void turn(Instant now) {
    if (now >= next_renewal_check_) renew_clients(now);
    producers_.poll();
    const bool full = !read(now);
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
    if (full && has_room()) bell_.ring();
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
  [[nodiscard]] bool has_room() const { return held_ <= context_->budget.limit() / 2; }

  // Moves what was fetched into the outboxes. False if it stopped for want of memory.
  bool read(Instant now) {
    if (!consumer_) return true;
    consumer_->poll();
    for (int count = 0; count < messages_per_turn; ++count) {
      if (!has_room()) return false;
      if (context_->throttle.due() > now) return true;
      rdkafka::Message message = consumer_->take();
      if (!message) return true;
      const auto link = links_.find(message.partition());
      if (link != links_.end() && link->second.reading) accept(link->second, std::move(message), now);
    }
    bell_.ring();
    return true;
  }

  void accept(Link& link, rdkafka::Message message, Instant now) {
    const SourceOffset offset{message.offset().value};
    const Kind kind = message.kind();
    if (kind == Kind::end) return link.outbox.skip_to(offset);
    if (kind != Kind::record) return end_reading(link, cause_of(kind), message.reason());
    if (offset < link.outbox.read_to()) return;
    try {
      records::Record record = message.record();
      context_->throttle.charge(plain_size(record), now);
      if (!flow().topics.transform(link.order.source.topic, record)) return link.outbox.skip_to(offset + 1);
      if (epoch_ms(record.timestamp) == 0) warn_of_zero_timestamp();
      held_ += rdkafka::weight(record);
      Load load;
      load.add(record, plain_size(record));
      listener_->fetched(link.order.id, load);
      link.outbox.add(std::move(record), std::move(message));
    } catch (const Malformed& error) {
      end_reading(link, StopCause::blocked, error.what());
    }
  }

  void warn_of_zero_timestamp() {
    if (std::exchange(zero_timestamp_seen_, true)) return;
    log::warning("{}: the record lane writes a timestamp of 0 as 1; the batch lane keeps it", flow().name());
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
      if (link.sending && !outbox.empty() && context_->flow->tenure.holds(now))
        producers_.send(outbox, link.order.target, now);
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
        fmt::format("site {} {} offset {} of {} for {}: {}", flow().target_alias,
                    stop.cause == StopCause::transient ? "did not confirm" : "refuses", stop.offset.value,
                    to_string(link.order.source), to_string(link.order.target), stop.reason);
    return stop;
  }

  // librdkafka retries for ever, so giving up is the lane's task.
  void watch(Link& link, Instant now) {
    const auto waited = now - link.outbox.moved_at();
    if (link.sending && waited > flow().target.request_timeout) {
      std::string reason = producers_.trouble(link.outbox.producer());
      if (reason.empty()) {
        reason = fmt::format("site {} acknowledges no write to {}", flow().target_alias,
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
    if (!consumer_) consumer_ = make_consumer(*context_, bell_.ringer());
    return consumer_;
  }

  void stop_reading(Link& link) {
    if (std::exchange(link.reading, false)) consumer_->stop(link.order.source);
  }

  // Ends the link after the records that it has read.
  void end_reading(Link& link, StopCause cause, const std::string& reason) {
    stop_reading(link);
    link.ending = stop_for_reading(flow(), link.order.source, link.outbox.read_to(), cause, reason);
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

  LaneContext* context_;
  LaneListener* listener_;
  Doorbell bell_;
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

std::unique_ptr<Lane> make_record_lane(LaneContext& context, LaneListener& listener) {
  if (context.transaction) return make_batch_lane(context, listener, make_record_feed);
  return std::make_unique<RecordLane>(context, listener);
}

}  // namespace twinlog::mirror
