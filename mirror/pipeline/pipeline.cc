#include "mirror/pipeline/pipeline.h"

#include "common/base/log.h"
#include "common/base/require.h"
#include "common/io/loop.h"
#include "mirror/pipeline/broker_errors.h"
#include "mirror/pipeline/fetchers.h"
#include "mirror/pipeline/pipeline_context.h"
#include "mirror/pipeline/sender.h"

namespace twinlog::mirror {
namespace {

class BatchPipeline final : public Pipeline, BatchLinkOwner {
 public:
  BatchPipeline(PipelineContext& context, PipelineListener& listener)
      : context_(&context), listener_(&listener), codecs_{.wanted = flow().codec}, fetchers_(context, *this) {
    // A service that refuses forwarded batches may refuse their codecs too.
    if (flow().re_encodes && !codecs_.wanted) codecs_.wanted = records::Codec::none;
  }

  void start(LinkAssignment assignment) override {
    require(!links_.contains(assignment.id));
    const BrokerId broker = assignment.target_leader;
    const Duration round_trip = context_->target.round_trip(broker);
    const auto link = std::make_shared<BatchLink>(BatchLink{
        .assignment = assignment,
        .rules = {context_->topics.editor(assignment.source.topic).insisting_on(assignment.source.partition),
                  codecs_,
                  assignment.target_stamps_time,
                  assignment.keeps_offsets,
                  !assignment.until,
                  flow().re_encodes,
                  {},
                  write_bytes_,
                  round_trip < distant_round_trip ? near_tiny_bytes : distant_tiny_bytes},
        .window = SendWindow{assignment.producer, assignment.keeps_offsets, round_trip, write_bytes_},
        .fetch_offset = assignment.from});
    link->target = &targets_[broker];
    if (!link->target->memory)
      link->target->memory = context_->budget.open_account(MemoryBudget::Use::pending_batches, round_trip);
    links_[assignment.id] = link;
    link->sender = &senders_.add(assignment.id, broker, round_trip, *context_, broker,
                                 static_cast<BatchLinkOwner&>(*this));
    fetchers_.add(link);
  }

  void stop(LinkId id) override {
    const auto found = links_.find(id);
    if (found == links_.end()) return;
    const BatchLinkPointer link = found->second;
    link->window.end_now({});
    // A fenced broker would keep the link waiting until its writes time out.
    if (link->window.has_in_flight() && !context_->target.brokers().contains(link->assignment.target_leader))
      link->sender->disconnect("the broker has left the cluster");
    changed(link);
  }

 private:
  [[nodiscard]] const FlowSettings& flow() const { return context_->settings; }

  // A link leaves a part of the budget to the others of its target broker, and that to the other brokers.
  [[nodiscard]] bool has_room(const BatchLink& link) const override {
    const MemoryBudget& budget = context_->budget;
    TargetBroker& target = *link.target;
    if (link.window.is_ending() || link.window.is_clogged() ||
        link.window.bytes() > budget.available() / (target.links_with_batches + 1)) {
      return false;
    }
    if (budget.has_room(*target.memory)) return true;
    target.holds_back_reads = true;
    return false;
  }

  void read(const BatchLinkPointer& link, Forwarded forwarded,
            const std::shared_ptr<const void>& memory) override {
    const std::optional<SourceOffset>& until = link->assignment.until;
    const Instant now = steady_now();
    if (forwarded.first_gap.known()) listener_->found_gap(link->assignment.id, forwarded.first_gap);
    for (PendingBatch& pending : forwarded.pending_batches) {
      if (const SourceOffset first = pending.spans.front().first; until && first >= *until) {
        forwarded.next = first;
        forwarded.stop = LinkStop{};
        break;
      }
      pending.memory = memory;
      listener_->fetched(link->assignment.id, stats_of(pending.batch.header()));
      link->window.push(std::move(pending), now);
    }
    for (const EpochStart& start : forwarded.epochs) listener_->epoch_began(link->assignment.id, start);
    listener_->read(link->assignment.id, link->fetch_offset, forwarded.max_timestamp);
    if (forwarded.last_transaction > no_timestamp)
      listener_->read_transaction(link->assignment.id, forwarded.last_transaction);
    if (forwarded.last_left_out.known()) listener_->left_out(link->assignment.id, forwarded.last_left_out);
    link->fetch_offset = forwarded.next;
    if (forwarded.stop) link->window.end_after_queued(std::move(*forwarded.stop));
    if (link->sender != nullptr && link->sender->has_reconnected(*link)) link->window.end_now({});
    changed(link);
  }

  void connected(const Sender& sender) override {
    for (const auto& [id, link] : std::map{links_}) {
      if (link->sender == &sender && sender.has_reconnected(*link)) stop(id);
    }
  }

  void changed(const BatchLinkPointer& link) override {
    const LinkAssignment& assignment = link->assignment;
    if (link->sender == nullptr) return;

    if (link->has_sequence && !link->window.has_in_flight()) give_back_sequence(*link);
    if (link->window.dropped_from().known()) link->fetch_offset = link->window.dropped_from();
    if (link->window.empty()) listener_->passed(assignment.id, link->fetch_offset);
    const auto stop = link->window.ended();
    const bool holds_memory = !stop && !link->window.empty();
    TargetBroker& target = *link->target;
    target.links_with_batches += holds_memory ? 1 : 0;
    target.links_with_batches -= std::exchange(link->holds_memory, holds_memory) ? 1 : 0;
    if (stop) {
      // Markers and echoes before it are no loss, if the source deletes them before the next start.
      if (!link->window.empty()) listener_->passed(assignment.id, link->window.oldest_offset());
      link->window = SendWindow{{}};  // A queue may keep the link for a while, but not its memory.
      fetchers_.remove(*link);
      senders_.remove(assignment.id);
      link->sender = nullptr;
      links_.erase(assignment.id);
      listener_->stopped(assignment.id, *stop);
      return;
    }
    if (link->window.can_send(steady_now())) link->sender->offer(link);
    fetchers_.wake(link);
  }

  void give_back_sequence(BatchLink& link) {
    link.has_sequence = false;
    context_->transaction->give_back(link.assignment.target, link.window.acknowledged_sequence());
    context_->needs_committer.notify();
    context_->may_send.notify();
  }

  Task<> run() override {
    io::Scope tasks;
    tasks.spawn(fetchers_.watch_diversions());
    while (true) {
      co_await context_->may_send.wait();
      if (context_->transaction) end_refused_links(*context_->transaction);
      senders_.for_each([](Sender& sender) { sender.offer_held(); });
      flush();
    }
  }

  void end_refused_links(Transaction& transaction) {
    if (!transaction.has_errors()) return;
    // A copy, since links that end are removed.
    for (const auto& [id, link] : std::map{links_}) {
      if (link->window.empty()) continue;
      const auto refusal = transaction.take_error(link->assignment.target);
      if (!refusal) continue;
      LinkStop stop = stop_for_write(*refusal, {}, link->window.oldest_offset());
      stop.resolved = true;
      link->window.end_now(std::move(stop));
      changed(link);
    }
  }

  void flush() override {
    for (auto& [broker, target] : targets_) {
      if (!target.holds_back_reads || !context_->budget.has_room(*target.memory)) continue;
      target.holds_back_reads = false;
      fetchers_.wake_all();
    }
    senders_.for_each([](Sender& sender) { sender.flush(); });
  }

  void copied(const BatchLink& link, const std::vector<Run>& runs, const BatchStats& stats) override {
    link.target->memory->note_progress(steady_now());
    for (const Run& run : runs) listener_->copied(link.assignment.id, run);
    if (!runs.empty()) listener_->acknowledged(link.assignment.id, stats);
  }

  RequestLimit& request_limit() override { return request_limit_; }

  // Some services give UNSUPPORTED_FOR_MESSAGE_FORMAT for a codec, and Kafka for a producer id on a topic in
  // an old format. A batch with no codec tells which it is. Such a topic takes every codec but zstd.
  bool try_another_codec(protocol::ErrorCode refusal, records::Codec codec) override {
    const bool is_ambiguous = refusal == protocol::ErrorCode::unsupported_for_message_format;
    if (!is_ambiguous && refusal != protocol::ErrorCode::unsupported_compression_type) return false;
    if (codec == records::Codec::none) {
      for (const records::Codec each : std::exchange(suspected_codecs_, {})) codecs_.refused.erase(each);
      return false;
    }
    if (!codecs_.refused.insert(codec).second) return true;
    if (is_ambiguous && codec != records::Codec::zstd) suspected_codecs_.insert(codec);
    log::warning(
        "{}: the target refuses the codec {}, so such batches are re-encoded with {}; no record is changed",
        flow().name(), name(codec), name(codecs_.for_batch(codec)));
    return true;
  }

  PipelineContext* context_;
  PipelineListener* listener_;
  CodecChoice codecs_;
  std::map<LinkId, BatchLinkPointer> links_;
  std::set<records::Codec> suspected_codecs_;
  std::size_t write_bytes_ = write_bytes_of(flow());
  RequestLimit request_limit_{stated_request_bytes(flow())};
  std::map<BrokerId, TargetBroker> targets_;
  Fetchers fetchers_;
  ConnectionPool<Sender> senders_;
};

}  // namespace

std::unique_ptr<Pipeline> make_pipeline(PipelineContext& context, PipelineListener& listener) {
  return std::make_unique<BatchPipeline>(context, listener);
}

}  // namespace twinlog::mirror
