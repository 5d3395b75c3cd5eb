#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "mirror/lanes/lane_context.h"
#include "mirror/links/echo_screen.h"
#include "mirror/links/link_state.h"
#include "mirror/links/retry.h"
#include "mirror/links/starter.h"

namespace twinlog::mirror {

// One flow's links, as far as the tenure covers them: starts each in a lane, keeps its ledger, and starts it
// again after every fault. It changes the journal and leaves storing that, apart from starts, to its owner.
class Links : LaneListener {
 public:
  // REQUIRES: the state is loaded, and this outlives the current loop's tasks.
  Links(LaneContext& context, StoreLedgers store);

  // All that the flow is to copy from now on. Links of other topics stop, and keep their progress.
  void set_topics(const std::vector<MirroredTopic>& topics);
  // Call at once after any change to the tenure's slots, or to which of the journal's are open.
  void follow_tenure();
  // Stops, starts or restarts the links that the operator has a new order for.
  void obey_orders();
  // Whether no link that is on hold can write any more.
  [[nodiscard]] bool have_obeyed() const;
  // Puts each link's stall, or its end, in the journal.
  void note_stalls();
  // Returns when the writes of links outside the tenure are answered, or at the deadline.
  Task<> until_handed_in(Instant deadline);
  // Returns when no link is in a lane. None starts, or changes its ledger, until resume().
  Task<> pause();
  void resume();

  // Under exactly-once: each link that has written gets a marker after its records.
  void note_commit() { ++commits_; }
  // Restarts links whose broker has been replaced as the leader, though it may not know that.
  Task<> follow_leaders();
  // Restarts a quiet link whose target has lost records, and forgets the part of its offset map whose records
  // the target has deleted. The offsets were asked for at `asked`, when the link had copied to `copied_to`.
  void review_target(const TopicPartition& source, TargetOffset start, TargetOffset end,
                     TargetOffset copied_to, Instant asked);
  // All that the source held at `time` is copied.
  void note_caught_up(const TopicPartition& source, Timestamp time);
  // Why a link that has met no lasting fault does not move. Nothing ends that.
  void set_standstill(const TopicPartition& source, std::optional<Stall> stall);

  // Those that are wanted and whose slot is open in the journal.
  [[nodiscard]] std::vector<TopicPartition> held() const;
  // The same, with those whose slot this worker has not yet been able to claim.
  [[nodiscard]] std::vector<TopicPartition> assigned() const;
  [[nodiscard]] bool is_wanted(const TopicPartition& source) const {
    return ids_.contains(source) && at(source).topic;
  }
  [[nodiscard]] std::size_t wanted_count() const;
  // REQUIRES for the rest: the link is wanted.
  // Why it last stopped, unless it has copied since.
  [[nodiscard]] const std::string& last_fault(const TopicPartition& source) const {
    return at(source).last_fault;
  }
  [[nodiscard]] bool is_in_the_lane(const TopicPartition& source) const {
    return at(source).phase == Phase::copying;
  }
  // Whether the link has reported a fault of its own that lasts.
  [[nodiscard]] bool has_stall(const TopicPartition& source) const { return at(source).stall.has_value(); }
  [[nodiscard]] Timestamp caught_up(const TopicPartition& source) const { return at(source).caught_up; }
  [[nodiscard]] LinkState state_of(const TopicPartition& source) const;
  [[nodiscard]] const LinkTraffic& traffic_of(const TopicPartition& source) const {
    return at(source).traffic;
  }

 private:
  enum class Phase : std::uint8_t { waiting, starting, copying };

  struct Link {
    LinkId id;
    TopicPartition source;
    Slot slot;
    Generation generation;                       // Of its slot, while the tenure has that.
    Generation copies_in;                        // Of its slot, when it entered the lane.
    std::shared_ptr<const MirroredTopic> topic;  // Null while it is not wanted.
    Phase phase = Phase::waiting;
    Instant due;
    Instant started;
    Retry retry;
    Retry out_of_order;  // Refusals of `refused_stamp`.
    records::ProducerStamp refused_stamp;
    std::optional<records::ProducerStamp> stuck_at;
    std::optional<TargetOffset> awaited_end;
    bool outdated = false;  // It was interrupted while it was starting.
    bool needs_new_epoch = false;
    std::optional<TargetOffset> target_lost_from;
    std::optional<Obstacle> obstacle;
    bool tries_obstacle = false;
    bool is_on_hold = false;
    std::optional<Stall> stall;
    std::optional<Stall> standstill;
    std::string last_fault;
    LinkTraffic traffic;
    Timestamp caught_up = no_timestamp;
    TargetOffset target_start;
    std::optional<std::int64_t> wrote_after;  // So many commits, under exactly-once.
    // These hold while it is in the lane.
    BrokerId source_leader;
    BrokerId target_leader;
    std::shared_ptr<EchoScreen> screen;
  };

  void copied(LinkId id, Run run) override;
  void passed(LinkId id, SourceOffset next) override;
  void epoch_began(LinkId id, EpochStart start) override;
  void found_gap(LinkId id, SourceOffset first) override;
  void fetched(LinkId id, const Load& load) override;
  void acknowledged(LinkId id, const Load& load) override;
  void stopped(LinkId id, LinkStop stop) override;

  Task<> start_due_links();
  Task<> start(std::vector<LinkStart> starts);
  void enter_lane(Link& link, LinkOrder order);
  void add_link(const TopicPartition& source);
  void forget_erased_links();
  void interrupt(Link& link);
  // The same, and with no wait after earlier faults.
  void restart(Link& link);
  void spoil_transaction(const Link& link, std::string_view reason);
  void note_target_lost(Link& link, TargetOffset from);
  // Returns whether the link can go on at once, in another way.
  bool adapt(Link& link, const LinkStop& stop);
  void wait_after(Link& link, const LinkStop& stop);
  Link& at(LinkId id) { return links_[static_cast<std::size_t>(id.value)]; }
  Link& at(const TopicPartition& source) { return at(ids_.at(source)); }
  [[nodiscard]] const Link& at(const TopicPartition& source) const {
    return links_[static_cast<std::size_t>(ids_.at(source).value)];
  }
  [[nodiscard]] bool is_held(const Link& link) const {
    return journal_->generation(link.slot) == link.copies_in;
  }
  [[nodiscard]] std::string name_of(const Link& link) const {
    return link_name(flow_->settings, link.source);
  }

  LaneContext* context_;
  FlowContext* flow_;
  Journal* journal_;
  StoreLedgers store_;
  std::deque<Link> links_;  // By id.
  std::map<TopicPartition, LinkId> ids_;
  std::vector<LinkId> free_ids_;
  std::int64_t commits_ = 0;
  std::map<std::string, std::shared_ptr<const MirroredTopic>> topics_;
  std::unique_ptr<Lane> lane_;
  bool idempotent_ = true;
  bool paused_;
  io::Event changed_;
};

}  // namespace twinlog::mirror
