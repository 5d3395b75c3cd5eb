#include "mirror/sync/stall_watch.h"

#include "common/base/log.h"

namespace twinlog::mirror {

void StallWatch::look(Instant now) {
  std::unordered_map<TopicPartition, Movement> movements{movements_.size()};
  std::map<std::string, std::vector<TopicPartition>> by_reason;
  for (const TopicPartition& source : links_->assigned()) {
    const LinkPosition* position = store_->state().position(source);
    const SourceOffset stored = position == nullptr ? SourceOffset{} : position->source;
    auto known = movements_.extract(source);
    Movement& movement =
        known ? movements.insert(std::move(known)).position->second : (movements[source] = {stored, now});
    const LinkState state = links_->state_of(source);
    if (std::exchange(movement.stored, stored) != stored || state == LinkState::paused ||
        state == LinkState::promoted)
      movement.since = now;
    const std::optional<LagWatch::SeenEnd> seen = lag_->seen_end(source);
    if (seen && (stored.known() ? stored : seen->next) >= seen->end)
      movement.since = std::max(movement.since, seen->taken);

    std::optional<Stall> stall;
    if (now - movement.since >= stalled_after) stall = Stall{reason_for(source, now), stored};
    if (stall && !links_->link(source).has_lasting_fault()) by_reason[stall->reason].push_back(source);
    links_->set_standstill(source, std::move(stall));
  }
  movements_ = std::move(movements);
  report(by_reason);
}

// Each stays the same while its cause does, since it is stored and logged when it changes.
std::string StallWatch::reason_for(const TopicPartition& source, Instant now) const {
  const std::string& topic = store_->partition().topic;
  if (!store_->failure().empty())
    return fmt::format("the worker cannot use {}: {}", topic, store_->failure());
  if (!context_->lease.holds(now))
    return fmt::format("{} does not respond for {}, so the worker may not send",
                       context_->settings.target_alias, topic);
  if (!context_->lease.slots.contains(slot_of(source)))
    return "the worker cannot take the link's slot; its log has the cause";
  const std::optional<LagWatch::SeenEnd> seen = lag_->seen_end(source);
  if (seen && seen->held_by)
    return fmt::format(
        "an open transaction of producer {} holds it back; commit or abort that, or let it time out",
        seen->held_by->producer.value);
  if (context_->transaction && context_->transaction->is_abortable())
    return "its transaction does not commit: " + context_->transaction->abort_reason();
  if (!links_->link(source).last_fault().empty()) return links_->link(source).last_fault();
  if (!seen || now - seen->taken > stalled_after / 2)
    return "its lag is unknown: " +
           (lag_->failure().empty() ? "the source does not respond" : lag_->failure());
  if (!links_->link(source).is_copying())
    return "a site does not respond to the requests with which the link starts";
  if (context_->throttle.due() > now) return "other links use up throttle.bytes.per.second";
  return "the source returns no records for it, or the target does not acknowledge them";
}

void StallWatch::report(const std::map<std::string, std::vector<TopicPartition>>& by_reason) {
  const FlowSettings& flow = context_->settings;
  const auto subject = [&](const std::string& reason) {
    return fmt::format("{} stalled {}", flow.name(), reason);
  };
  std::erase_if(reported_, [&](const std::string& reason) {
    if (by_reason.contains(reason)) return false;
    log::resolved(subject(reason),
                  fmt::format("{}: no link is stalled any more for this reason: {}", flow.name(), reason));
    return true;
  });
  for (const auto& [reason, sources] : by_reason) {
    reported_.insert(reason);
    const std::string others =
        sources.size() > 1 ? fmt::format(", as are {} more links", sources.size() - 1) : "";
    log::trouble(subject(reason),
                 fmt::format("{} is stalled{}: {}", link_name(flow, sources.front()), others, reason),
                 reason);
  }
}

}  // namespace twinlog::mirror
