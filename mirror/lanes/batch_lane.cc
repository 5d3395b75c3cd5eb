#include "mirror/lanes/batch_lane.h"

#include <algorithm>

#include "common/base/log.h"
#include "mirror/lanes/fetcher.h"
#include "mirror/lanes/sender.h"

namespace twinlog::mirror {
namespace {

constexpr std::size_t least_fetch_bytes = std::size_t{256} << 10;

class BatchLane final : public Lane, BatchLinkOwner {
 public:
  BatchLane(const FlowSettings& flow, client::Cluster& source, client::Cluster& target,
            std::size_t memory_budget, LaneListener& listener)
      : flow_(&flow),
        target_(&target),
        listener_(&listener),
        budget_(memory_budget),
        codecs_{.wanted = flow.codec},
        for_fetchers_{&source, this, &budget_,
                      flow.read_committed ? protocol::IsolationLevel::read_committed
                                          : protocol::IsolationLevel::read_uncommitted,
                      FetchTuning::of(flow.source)} {}

  void start(LinkOrder order) override {
    const auto link = std::make_shared<BatchLink>(
        BatchLink{.order = order,
                  .rules = {flow_->topics.editor(order.source.topic), codecs_, order.target_stamps_time},
                  .window = SendWindow{order.producer},
                  .fetch_offset = order.from});
    links_[order.id] = link;
    senders_.try_emplace(order.target_leader, *target_, order.target_leader,
                         static_cast<BatchLinkOwner&>(*this));
    fetchers_.try_emplace(order.source_leader, for_fetchers_, order.source_leader).first->second.add(link);
    const std::size_t share = std::max(budget_.limit() / 2 / fetchers_.size(), least_fetch_bytes);
    for_fetchers_.fetch_bytes = std::min(share, for_fetchers_.tuning.max_bytes);
  }

  void stop(LinkId id) override {
    const auto found = links_.find(id);
    if (found == links_.end()) return;
    const BatchLinkPointer link = found->second;
    link->window.end_now({});
    changed(link);
  }

 private:
  void changed(const BatchLinkPointer& link) override {
    const LinkOrder& order = link->order;
    const auto running = links_.find(order.id);
    if (running == links_.end() || running->second != link) return;

    Fetcher& fetcher = fetchers_.at(order.source_leader);
    if (link->window.empty()) listener_->passed(order.id, link->fetch_offset);
    if (const auto stop = link->window.ended()) {
      fetcher.remove(*link);
      links_.erase(running);
      listener_->stopped(order.id, *stop);
      return;
    }
    if (link->window.can_send(steady_now())) senders_.at(order.target_leader).offer(link);
    fetcher.wake();
  }

  void flush() override {
    for (auto& [broker, sender] : senders_) sender.flush();
  }

  void epoch_began(const BatchLink& link, EpochStart start) override {
    listener_->epoch_began(link.order.id, start);
  }
  void copied(const BatchLink& link, const Run& run) override { listener_->copied(link.order.id, run); }

  void codec_refused(records::Codec codec) override {
    if (codec == records::Codec::none || !codecs_.refused.insert(codec).second) return;
    log::warning(
        "{}: the target refuses the codec {}, so such batches are re-encoded with {}; no record is changed",
        flow_->name(), name(codec), name(codecs_.for_batch(codec)));
  }

  const FlowSettings* flow_;
  client::Cluster* target_;
  LaneListener* listener_;
  MemoryBudget budget_;
  CodecChoice codecs_;
  Fetcher::Shared for_fetchers_;
  std::map<LinkId, BatchLinkPointer> links_;
  std::map<BrokerId, Fetcher> fetchers_;
  std::map<BrokerId, Sender> senders_;
};

}  // namespace

std::unique_ptr<Lane> make_batch_lane(const FlowSettings& flow, client::Cluster& source,
                                      client::Cluster& target, std::size_t memory_budget,
                                      LaneListener& listener) {
  return std::make_unique<BatchLane>(flow, source, target, memory_budget, listener);
}

}  // namespace twinlog::mirror
