#pragma once

// What a planned failover and a failback share: a flow is emptied, and its groups are moved.

#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/status/group_moves.h"
#include "mirror/state/rescue.h"

namespace twinlog::mirror {

// Topics have their names on the source of `flow`, which is the site that applications leave.
struct Handover {
  FlowContext& flow;
  FlowContext& out;  // The flow that the switch is stored in: the same, or the one that `flow` reverses.
  const SwitchOptions& options;
  TopicTest is_chosen;
  TopicTest must_be_quiet;
  TopicTest is_stopped;
  std::set<std::string> fenced;
  // The name on the source of `out`.
  std::function<std::string(const std::string&)> original_of = [](const std::string& topic) { return topic; };
  // Whether something else than a stray consumer has put the group further than its translation.
  std::function<bool(const GroupMove&, const LinkSnapshot&)> explains;

  [[nodiscard]] Side left() const { return &flow == &out ? Side::source : Side::target; }
  // The topic that the group moves with, by its name on the source of `out`.
  [[nodiscard]] GroupTopic group_topic(const GroupMove& move) const {
    return {move.group, move.is_from_copy ? move.target.topic : original_of(move.source.topic)};
  }
};

}  // namespace twinlog::mirror
