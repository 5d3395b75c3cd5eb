#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "mirror/links/retry.h"
#include "mirror/links/starter.h"

namespace twinlog::mirror {

// One flow's links: starts each in a lane, keeps its ledger, and starts it again after every fault.
// It changes the flow's state and leaves storing that, apart from starts, to its owner.
class Links : LaneListener {
 public:
  using LaneMaker = std::function<std::unique_ptr<Lane>(LaneKind, LaneListener&)>;

  // REQUIRES: the state and mm2-offsets are loaded, and this outlives the current loop's tasks.
  Links(FlowContext& flow, LaneMaker make_lane);

  // All that is to be copied from now on. Links of other topics stop, and keep their progress.
  void set_topics(const std::vector<MirroredTopic>& topics);
  // Restarts the links that the operator has a new order for.
  void obey_resets();
  // Stops every link for good. Returns when their writes are answered, or at the deadline.
  Task<> stop_all(Instant deadline);
  // Restarts quiet links whose target has lost records, and forgets the parts of offset maps whose
  // records the target has deleted.
  Task<> review_targets();

  // Whether topics have been set, and each of their links has been tried.
  [[nodiscard]] bool have_started() const;
  // The ledger of a link that is wanted and has been checked against both sites. Otherwise null.
  [[nodiscard]] const Ledger* trusted_ledger(const TopicPartition& source) const;
  void for_each_trusted(const std::function<void(const TopicPartition& source, const Ledger&)>& visit) const;

 private:
  enum class Phase : std::uint8_t { waiting, starting, copying };

  struct Link {
    LinkId id;
    TopicPartition source;
    std::shared_ptr<const MirroredTopic> topic;  // Null while it is not wanted.
    Phase phase = Phase::waiting;
    LaneKind lane{};
    Instant due;
    Instant started;
    Retry retry;
    Retry out_of_order;
    bool trusted = false;
    bool outdated = false;  // Its topic or orders changed while it was starting.
    bool needs_new_epoch = false;
    std::optional<TargetOffset> target_lost_from;
  };

  void copied(LinkId id, Run run) override;
  void passed(LinkId id, SourceOffset next) override;
  void epoch_began(LinkId id, EpochStart start) override;
  void stopped(LinkId id, LinkStop stop) override;

  Task<> start_due_links();
  Task<> start(std::vector<LinkStart> starts);
  void restart(Link& link);
  void note_target_lost(Link& link, TargetOffset from);
  // Returns whether the link can go on at once, in another way.
  bool adapt(Link& link, const LinkStop& stop);
  void wait_after(Link& link, const LinkStop& stop);
  Link& at(LinkId id) { return links_[static_cast<std::size_t>(id.value)]; }
  Lane& lane_of(const Link& link);
  [[nodiscard]] std::string name_of(const Link& link) const {
    return link_name(flow_->settings, link.source);
  }

  FlowContext* flow_;
  LaneMaker make_lane_;
  std::deque<Link> links_;  // By id.
  std::map<TopicPartition, LinkId> ids_;
  std::map<std::string, std::shared_ptr<const MirroredTopic>> topics_;
  std::map<LaneKind, std::unique_ptr<Lane>> lanes_;
  bool has_topics_ = false;
  bool idempotent_ = true;
  bool stopping_ = false;
  std::int64_t skipped_ = 0;
  io::Event changed_;
};

}  // namespace twinlog::mirror
