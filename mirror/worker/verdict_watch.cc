#include "mirror/worker/verdict_watch.h"

#include "common/base/log.h"
#include "mirror/model/risk.h"

namespace twinlog::mirror {

void VerdictWatch::publish(std::optional<Readiness> readiness) {
  statuses_->publish(flow_->sites(),
                     [&](PublishedFlow& published) { published.readiness = std::move(readiness); });
}

Task<bool> VerdictWatch::look() {
  constexpr Duration least_pause{5000};
  constexpr Duration longest_pause{120'000};
  constexpr int pause_per_look = 20;
  if (!statuses_->read_readiness || !lease_->slots.contains(leader_slot)) {
    if (std::exchange(reader_, nullptr)) publish(std::nullopt);
    due_ = {};
    co_return true;
  }
  if (steady_now() < due_) co_return true;
  if (!reader_) publish(Readiness{});
  if (std::exchange(is_outdated_, false) || !reader_) {
    FlowSettings settings = *flow_;
    limit_source_wait(settings.source_admin);
    reader_ = std::make_unique<FlowContext>(std::move(settings));
  }

  const Instant began = steady_now();
  Readiness readiness;
  try {
    readiness = co_await statuses_->read_readiness(*reader_);
  } catch (const Error& failure) {
    log::debug("{}: its verdict is unknown: {}", flow_->name(), failure.what());
    is_outdated_ = true;
  }
  // Time that went into waiting for a silent site is no cost.
  const Duration took = readiness.risks.contains(Risk::not_checked) || is_outdated_
                            ? Duration{0}
                            : std::chrono::ceil<Duration>(steady_now() - began);
  const Duration pause = std::clamp(took * pause_per_look, least_pause, longest_pause);
  due_ = steady_now() + pause;
  readiness.good_until = due_ + (2 * took) + (2 * least_pause);
  publish(std::move(readiness));
  co_return true;
}

}  // namespace twinlog::mirror
