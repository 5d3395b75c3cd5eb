#include "mirror/record_lane/record_feed.h"

#include "mirror/record_lane/producers.h"
#include "mirror/record_lane/reading.h"

namespace twinlog::mirror {
namespace {

using Kind = rdkafka::Message::Kind;

constexpr Duration feed_tick{250};
constexpr std::size_t parcel_bytes = std::size_t{256} << 10;
constexpr std::size_t bytes_per_turn = std::size_t{2} << 20;

// What one turn has read for one link.
class Gathered {
 public:
  explicit Gathered(const BatchLink& link)
      : codec_(link.rules.codecs.for_batch(records::Codec::none)),
        builder_(codec_),
        read_{.next = link.fetch_offset} {}

  void add(const records::Record& record, SourceOffset offset) {
    builder_.add(record, offset);
    if (builder_.unpacked_size() >= parcel_bytes) seal();
  }
  void skip_to(SourceOffset next) { read_.next = std::max(read_.next, next); }
  void end(LinkStop stop) { read_.stop = std::move(stop); }
  [[nodiscard]] bool has_ended() const { return read_.stop.has_value(); }
  [[nodiscard]] SourceOffset next() const { return read_.next; }

  Forwarded finish() && {
    seal();
    return std::move(read_);
  }

 private:
  void seal() {
    if (!builder_.empty()) read_.parcels.push_back(std::exchange(builder_, ParcelBuilder{codec_}).finish());
  }

  records::Codec codec_;
  ParcelBuilder builder_;
  Forwarded read_;
};

class RecordFeed final : public Feed {
 public:
  RecordFeed(LaneContext& context, BatchLinkOwner& owner) : context_(&context), owner_(&owner) {
    io::spawn(run());
  }

  void add(const BatchLinkPointer& link) override {
    links_[link->order.source] = link;
    bell_.ring();
  }

  void remove(const BatchLink& link) override {
    stop_reading(link.order.source);
    links_.erase(link.order.source);
  }

  void wake(const BatchLink& link) override {
    if (is_short_of_memory_ || !reading_.contains(link.order.source)) bell_.ring();
  }

 private:
  Task<> run() {
    while (true) {
      co_await bell_.wait_until(links_.empty() ? Instant::max() : steady_now() + feed_tick);
      try {
        pace_reading();
        read();
      } catch (const Error& failure) {
        // A copy, since links that end are removed.
        for (const auto& [source, link] : std::map{links_}) {
          link->window.end_after_queued({.cause = StopCause::blocked, .reason = failure.what()});
          owner_->changed(link);
        }
      }
      owner_->flush();
    }
  }

  // To stop reading discards what was fetched ahead, so a link gives way only when memory is short.
  void pace_reading() {
    if (consumer_ && consumer_->outdated()) {
      reading_.clear();
      dispose(std::move(consumer_));
    }
    for (const auto& [source, link] : links_) {
      if (!owner_->has_room(*link)) {
        if (is_short_of_memory_) stop_reading(source);
      } else if (!reading_.contains(source)) {
        if (!consumer_) consumer_ = make_consumer(*context_, bell_.ringer());
        consumer_->start(source, on_wire(link->fetch_offset));
        reading_.insert(source);
      }
    }
  }

  void stop_reading(const TopicPartition& source) {
    if (reading_.erase(source) > 0) consumer_->stop(source);
  }

  void read() {
    if (!consumer_) return;
    consumer_->poll();
    is_short_of_memory_ = !context_->budget.has_room(context_->budget.limit() / 2);
    if (is_short_of_memory_) return;
    std::map<BatchLinkPointer, Gathered> gathered;
    const Instant now = steady_now();
    std::size_t weight = 0;
    while (weight < bytes_per_turn && context_->throttle.due() <= now) {
      const rdkafka::Message message = consumer_->take();
      if (!message) break;
      const auto found = links_.find(message.partition());
      if (found == links_.end() || found->second->window.is_ending()) continue;
      const BatchLinkPointer& link = found->second;
      weight += accept(*link, message, gathered.try_emplace(link, *link).first->second, now);
    }
    if (weight >= bytes_per_turn) bell_.ring();
    for (auto& [link, records] : gathered) {
      Forwarded forwarded = std::move(records).finish();
      const MemoryBudget::Share memory = context_->budget.take(memory_of(forwarded.parcels));
      owner_->read(link, std::move(forwarded), memory);
    }
  }

  // Returns the record's weight.
  std::size_t accept(const BatchLink& link, const rdkafka::Message& message, Gathered& gathered,
                     Instant now) {
    const auto end = [&](StopCause cause, std::string_view reason) {
      gathered.end(
          stop_for_reading(context_->flow->settings, link.order.source, gathered.next(), cause, reason));
    };
    const SourceOffset offset{message.offset().value};
    if (gathered.has_ended()) return 0;
    if (message.kind() == Kind::end) {
      gathered.skip_to(offset);
    } else if (message.kind() != Kind::record) {
      end(cause_of(message.kind()), message.reason());
    } else if (link.order.until && offset >= *link.order.until) {
      gathered.skip_to(offset);
      gathered.end({});
    } else if (offset >= gathered.next()) {
      try {
        records::Record record = message.record();
        context_->throttle.charge(plain_size(record), now);
        if (link.rules.editor.apply(record)) gathered.add(record, offset);
        gathered.skip_to(offset + 1);
        return rdkafka::weight(record);
      } catch (const Malformed& damage) {
        end(StopCause::blocked, damage.what());
      }
    }
    return 0;
  }

  LaneContext* context_;
  BatchLinkOwner* owner_;
  Doorbell bell_;
  std::map<TopicPartition, BatchLinkPointer> links_;
  std::set<TopicPartition> reading_;
  bool is_short_of_memory_ = false;
  std::shared_ptr<rdkafka::PartitionConsumer> consumer_;
};

}  // namespace

std::unique_ptr<Feed> make_record_feed(LaneContext& context, BatchLinkOwner& owner) {
  return std::make_unique<RecordFeed>(context, owner);
}

}  // namespace twinlog::mirror
