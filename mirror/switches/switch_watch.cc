#include "mirror/switches/switch_watch.h"

#include "common/base/log.h"
#include "mirror/switches/write_fences.h"

namespace twinlog::mirror {

Task<bool> SwitchWatch::log_events() {
  const Offset from = std::exchange(logged_to_, flow_->store.read_to());
  for (const auto& [key, event] : flow_->state().switches().events) {
    if (event.entry >= from)
      log::info("{}: {}: {}: {}", flow_->settings.name(), event.title(), name(event.result), event.detail);
  }
  co_return true;
}

Task<bool> SwitchWatch::end_abandoned_switch() {
  if (const auto& events = flow_->state().switches().events; events.size() > Event::kept)
    flow_->journal().note(state_record::no_event(events.begin()->second));
  const Step step = steps_.last();
  if (!watch_.has_expired(step, flow_->settings.session_timeout, steady_now()) && !steps_.holds())
    co_return true;
  const std::string name = flow_->settings.name();
  log::trouble(name + " abandoned switch",
               fmt::format("{}: {} has stopped responding, so this worker {} it", name, step.event.title(),
                           step.is_committed() ? "finishes" : "undoes"),
               fmt::format("{} {}", epoch_ms(step.event.started), step.is_committed()));
  const std::string failure = describe_abandoned(step.event, "a worker");
  co_await steps_.end_switch(failure);
  co_await keep_fences(Side::target);
  co_return co_await keep_fences(Side::source);
}

Task<bool> SwitchWatch::keep_fences(Side side) {
  if (side == Side::source) co_await deliver_reverse_records(*flow_);
  const std::vector<FenceReport> reports = co_await apply_fences(*flow_, side);
  for (const FenceReport& report : reports) {
    if (report.gap.empty()) continue;
    log::trouble(
        fmt::format("{} fence on {}: {}", flow_->settings.name(), report.site, report.gap),
        fmt::format(
            "{}: topics such as {} are not fenced on {}, because {}; `twinlog status` reports writes to them",
            flow_->settings.name(), report.topic, report.site, report.gap),
        "gap");
  }
  co_return true;
}

}  // namespace twinlog::mirror
