#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "common/io/scope.h"
#include "mirror/link/echo_filter.h"
#include "mirror/link/link.h"
#include "mirror/link/starter.h"
#include "mirror/pipeline/pipeline_context.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// One flow's links, as far as the lease covers them: starts each in the pipeline, keeps its progress, and
// starts it again after every fault. It changes the journal and leaves storing that, apart from starts, to
// its owner.
class Links : PipelineListener {
 public:
  Links(FlowContext& flow, PipelineContext& context, StoreProgress store);

  void start();
  // All that the flow is to copy from now on. Links of other topics stop, and keep their progress.
  void set_topics(const std::vector<MirroredTopic>& topics);
  // Call at once after any change to the lease's slots, or to which of the journal's are open.
  void follow_lease();
  // Stops, starts or restarts the links for which a new command is stored.
  void apply_commands();
  // Whether no link that is on hold can write any more.
  [[nodiscard]] bool have_applied_commands() const;
  // Puts each link's stall, or its end, in the journal.
  void note_stalls();
  // Returns when the writes of links outside the lease have their responses, or at the deadline.
  Task<> until_stopped(Instant deadline);
  // Returns when no link is in the pipeline. None starts, or changes its progress, until resume().
  Task<> pause();
  void resume();

  // Under exactly-once: each link that has written gets a marker after its records.
  void note_commit() { ++commits_; }
  // Restarts links whose broker has been replaced as the leader, though it may not know that.
  Task<> follow_leaders(bool on_target);
  // Restarts an idle link whose target has lost records, and forgets the part of its offset map whose records
  // the target has deleted. The offsets were asked for at `asked`, when the link had copied to `copied_to`.
  void review_target(const TopicPartition& source, TargetOffset start, TargetOffset end,
                     TargetOffset copied_to, Instant asked);
  // All that the source held at `time` is copied.
  void note_caught_up(const TopicPartition& source, Timestamp time);
  void set_standstill(const TopicPartition& source, std::optional<Stall> stall) {
    at(source).set_standstill(std::move(stall));
  }

  [[nodiscard]] const Lease& lease() const { return context_->lease; }
  // Those that are wanted and whose slot is open in the journal.
  [[nodiscard]] std::vector<TopicPartition> held() const;
  // The same, with those whose slot this worker has not yet been able to claim.
  [[nodiscard]] std::vector<TopicPartition> assigned() const;
  [[nodiscard]] bool is_wanted(const TopicPartition& source) const {
    return ids_.contains(source) && at(source).topic() != nullptr;
  }
  [[nodiscard]] std::size_t wanted_count() const;
  [[nodiscard]] const Link& link(const TopicPartition& source) const { return at(source); }
  [[nodiscard]] Timestamp caught_up(const TopicPartition& source) const { return at(source).caught_up; }
  [[nodiscard]] LinkState state_of(const TopicPartition& source) const;
  [[nodiscard]] const LinkTraffic& traffic_of(const TopicPartition& source) const {
    return at(source).traffic;
  }

 private:
  // A link, and what has been seen of its copying.
  struct Entry : Link {
    using Link::Link;

    LinkTraffic traffic;
    Timestamp caught_up = no_timestamp;
    bool has_fetched = false;  // A batch to copy, which the offset map may not have yet.
    TargetOffset target_start;
    // These hold while it is in the pipeline.
    std::optional<std::int64_t> wrote_after;  // So many commits, under exactly-once.
    BrokerId source_leader;
    BrokerId target_leader;
    std::shared_ptr<EchoFilter> screen;
  };

  void copied(LinkId id, Run run) override;
  void passed(LinkId id, SourceOffset next) override;
  void epoch_began(LinkId id, EpochStart start) override;
  void read(LinkId id, SourceOffset from, Timestamp max_timestamp) override;
  void read_transaction(LinkId id, Timestamp time) override;
  void left_out(LinkId id, SourceOffset last) override;
  void found_gap(LinkId id, SourceOffset first) override;
  void fetched(LinkId id, const BatchStats& stats) override;
  void acknowledged(LinkId id, const BatchStats& stats) override;
  void stopped(LinkId id, LinkStop stop) override;

  Task<> start_due_links();
  Task<> start(std::vector<LinkStart> starts);
  void enter_pipeline(Entry& link, LinkStart& start);
  void add_link(const TopicPartition& source);
  void forget_erased_links();
  void interrupt(Link& link);
  // The same, and with no wait after earlier faults.
  void restart(Link& link);
  void mark_transaction_abortable(const Link& link, std::string_view reason);
  void note_target_lost(Link& link, TargetOffset from);
  void wait_after(Link& link, const LinkStop& stop);
  Entry& at(LinkId id) { return links_[static_cast<std::size_t>(id.value)]; }
  Entry& at(const TopicPartition& source) { return at(ids_.at(source)); }
  [[nodiscard]] const Entry& at(const TopicPartition& source) const {
    return links_[static_cast<std::size_t>(ids_.at(source).value)];
  }
  [[nodiscard]] bool is_held(const Link& link) const {
    return journal_->generation(link.slot()) == link.copies_in();
  }
  [[nodiscard]] std::string name_of(const Link& link) const {
    return link_name(flow_->settings, link.source());
  }

  PipelineContext* context_;
  FlowContext* flow_;
  Journal* journal_;
  StoreProgress store_;
  std::deque<Entry> links_;  // By id.
  std::unordered_map<TopicPartition, LinkId> ids_;
  std::vector<LinkId> free_ids_;
  std::int64_t commits_ = 0;
  std::map<std::string, std::shared_ptr<const MirroredTopic>> topics_;
  std::unique_ptr<Pipeline> pipeline_;
  bool idempotent_ = true;
  bool paused_;
  io::Event changed_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
