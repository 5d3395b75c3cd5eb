#include "mirror/lanes/batch_lane.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/lanes/fetcher.h"
#include "mirror/lanes/refusals.h"
#include "mirror/lanes/sender.h"

namespace twinlog::mirror {
namespace {

class BatchLane final : public Lane, BatchLinkOwner {
 public:
  BatchLane(LaneContext& context, LaneListener& listener, const FeedMaker& make_feed)
      : context_(&context),
        listener_(&listener),
        codecs_{.wanted = flow().codec},
        feed_(make_feed(context, *this)) {
    io::spawn(send_held_links());
  }

  void start(LinkOrder order) override {
    const BrokerId broker = order.target_leader;
    const Duration round_trip = context_->flow->target.round_trip(broker);
    const auto link = std::make_shared<BatchLink>(
        BatchLink{.order = order,
                  .rules = {flow().topics.editor(order.source.topic), codecs_, order.target_stamps_time,
                            order.keeps_offsets, !order.until, flow().re_encodes},
                  .window = SendWindow{order.producer, order.keeps_offsets, round_trip},
                  .fetch_offset = order.from});
    links_[order.id] = link;
    senders_.add(order.id, broker, round_trip, *context_, broker, static_cast<BatchLinkOwner&>(*this));
    feed_->add(link);
  }

  void stop(LinkId id) override {
    const auto found = links_.find(id);
    if (found == links_.end()) return;
    const BatchLinkPointer link = found->second;
    link->window.end_now({});
    changed(link);
  }

 private:
  [[nodiscard]] const FlowSettings& flow() const { return context_->flow->settings; }

  // However many links a slow target holds up, they leave a part of the budget to the others.
  [[nodiscard]] bool has_room(const BatchLink& link) const override {
    return !link.window.is_ending() && !link.window.is_clogged() &&
           link.window.bytes() <= context_->budget.limit() / (holders_ + 1);
  }

  void read(const BatchLinkPointer& link, Forwarded forwarded,
            const std::shared_ptr<const void>& memory) override {
    const std::optional<SourceOffset>& until = link->order.until;
    const Instant now = steady_now();
    for (Parcel& parcel : forwarded.parcels) {
      if (const SourceOffset first = parcel.spans.front().first; until && first >= *until) {
        forwarded.next = first;
        forwarded.stop = LinkStop{};
        break;
      }
      parcel.memory = memory;
      listener_->fetched(link->order.id, load_of(parcel.batch.header()));
      link->window.push(std::move(parcel), now);
    }
    for (const EpochStart& start : forwarded.epochs) listener_->epoch_began(link->order.id, start);
    if (forwarded.first_gap.known()) listener_->found_gap(link->order.id, forwarded.first_gap);
    link->fetch_offset = forwarded.next;
    if (forwarded.stop) link->window.end_after_queued(std::move(*forwarded.stop));
    changed(link);
  }

  void changed(const BatchLinkPointer& link) override {
    const LinkOrder& order = link->order;
    const auto running = links_.find(order.id);
    if (running == links_.end() || running->second != link) return;

    if (link->has_sequence && !link->window.has_in_flight()) give_back_sequence(*link);
    if (link->window.empty()) listener_->passed(order.id, link->fetch_offset);
    const auto stop = link->window.ended();
    const bool holds_memory = !stop && !link->window.empty();
    holders_ = holders_ + (holds_memory ? 1 : 0) - (std::exchange(link->holds_memory, holds_memory) ? 1 : 0);
    if (stop) {
      link->window = SendWindow{{}};  // A queue may keep the link for a while, but not its memory.
      feed_->remove(*link);
      senders_.remove(order.id);
      links_.erase(running);
      listener_->stopped(order.id, *stop);
      return;
    }
    if (link->window.can_send(steady_now())) senders_.of(order.id).offer(link);
    feed_->wake(*link);
  }

  void give_back_sequence(BatchLink& link) {
    link.has_sequence = false;
    context_->transaction->give_back(link.order.target, link.window.acknowledged_sequence());
    context_->needs_committer.notify();
    context_->may_send.notify();
  }

  Task<> send_held_links() {
    while (true) {
      co_await context_->may_send.wait();
      if (context_->transaction) end_refused_links(*context_->transaction);
      senders_.for_each([](Sender& sender) { sender.offer_held(); });
      flush();
    }
  }

  void end_refused_links(Transaction& transaction) {
    if (!transaction.has_refusals()) return;
    // A copy, since links that end are removed.
    for (const auto& [id, link] : std::map{links_}) {
      if (link->window.empty()) continue;
      const auto refusal = transaction.take_refusal(link->order.target);
      if (!refusal) continue;
      LinkStop stop = stop_for_write(*refusal, {}, link->window.oldest_offset());
      stop.settled = true;
      link->window.end_now(std::move(stop));
      changed(link);
    }
  }

  void flush() override {
    senders_.for_each([](Sender& sender) { sender.flush(); });
  }

  void copied(const BatchLink& link, const std::vector<Run>& runs, const Load& load) override {
    for (const Run& run : runs) listener_->copied(link.order.id, run);
    if (!runs.empty()) listener_->acknowledged(link.order.id, load);
  }

  void codec_refused(records::Codec codec) override {
    if (codec == records::Codec::none || !codecs_.refused.insert(codec).second) return;
    log::warning(
        "{}: the target refuses the codec {}, so such batches are re-encoded with {}; no record is changed",
        flow().name(), name(codec), name(codecs_.for_batch(codec)));
  }

  LaneContext* context_;
  LaneListener* listener_;
  CodecChoice codecs_;
  std::map<LinkId, BatchLinkPointer> links_;
  std::size_t holders_ = 0;  // Links with parcels.
  std::unique_ptr<Feed> feed_;
  Spread<Sender> senders_;
};

}  // namespace

std::unique_ptr<Feed> make_batch_feed(LaneContext& context, BatchLinkOwner& owner) {
  return std::make_unique<Fetchers>(context, owner);
}

std::unique_ptr<Lane> make_batch_lane(LaneContext& context, LaneListener& listener,
                                      const FeedMaker& make_feed) {
  return std::make_unique<BatchLane>(context, listener, make_feed);
}

}  // namespace twinlog::mirror
