#include "mirror/state/phase.h"

#include <array>

namespace twinlog::mirror {

std::string_view name(Phase phase) {
  constexpr std::array<std::string_view, 6> names{"mirroring", "draining",      "promoted",
                                                  "reversed",  "draining back", "retired"};
  return names.at(static_cast<std::size_t>(phase));
}

Phase phase_of(const TopicPolicy& policy, const State& state, const std::string& source_topic) {
  const Promotion promotion = policy.promotion(source_topic);
  const Step& step = state.switches().step();
  const auto is_under_way = [&](Operation operation) {
    return step.is_open() && step.event.operation == operation &&
           state.switches().switched.accepts(source_topic);
  };
  if (promotion.is_retired) return Phase::retired;
  if (promotion.stage == Promotion::Stage::stopping) return Phase::draining;
  if (promotion.stage == Promotion::Stage::lifted)
    return is_under_way(Operation::failover) ? Phase::draining : Phase::mirroring;
  if (is_under_way(Operation::failback)) return Phase::draining_back;
  // A promotion from format 1 has no era, and is reversed together with its flow.
  const bool is_reversed = promotion.era.known() ? promotion.is_reversed : state.commands().is_reversed;
  return is_reversed ? Phase::reversed : Phase::promoted;
}

bool acts_on(Operation operation, Phase phase) {
  switch (operation) {
    case Operation::failover: return phase == Phase::mirroring || phase == Phase::draining;
    case Operation::undo: return phase == Phase::promoted || phase == Phase::draining;
    case Operation::reverse:
    case Operation::failback:
    case Operation::retire: return live_side(phase) == Side::target && phase != Phase::retired;
    default: return false;
  }
}

Side live_side(Phase phase) {
  return phase == Phase::mirroring || phase == Phase::draining ? Side::source : Side::target;
}

}  // namespace twinlog::mirror
