#include "gateway/era_follower.h"

#include "common/base/log.h"
#include "common/client/retry.h"
#include "gateway/relay.h"

namespace twinlog::gateway {
namespace {

using mirror::Side;

// If a command dies after its switch, the workers change the sites' fences and ACLs within this time.
constexpr Duration hold_after_switch{15'000};

}  // namespace

EraFollower::EraFollower(Context& context, mirror::FlowContext& flow)
    : context_(&context),
      flow_(&flow),
      source_store_(flow.source_admin, flow.settings.target_alias),
      source_{source_store_, reverse_state_topic_of(flow)},
      target_{flow.store, state_topic_of(flow)},
      switches_(flow),
      failure_("it has not read the flow's state yet; check that it reaches the sites"),
      switch_seen_(steady_now()) {}

Task<> EraFollower::read(Copy& copy) {
  const Instant began = steady_now();
  std::optional<Error> failure;
  try {
    if (!copy.is_loaded) {
      copy.topic.doubt();
      co_await copy.topic.ensure();
    }
    copy.is_loaded = co_await copy.store.refresh();
  } catch (const Error& error) {
    failure = error;
  }
  if (failure && failure->is(ErrorKind::state_lost)) {
    copy.store.start_over();
    copy.is_loaded = false;
  }
  // No failback could store its era on a source that refuses the state topic.
  const bool is_refused = failure && &copy == &source_ && !copy.is_loaded &&
                          !failure->is(ErrorKind::state_lost) && !client::is_retriable(*failure);
  // Any other site that responds at all is asked until it says.
  copy.was_tried |= copy.is_loaded || is_refused ||
                    (failure && (failure->is(ErrorKind::unreachable) || failure->is(ErrorKind::connection)));
  if (!context_->era && failure)
    failure_ = fmt::format("it cannot read the flow's state: {}", failure->what());
  if (&copy == &source_ || !context_->era ||
      std::exchange(chosen_at_, copy.store.read_to()) != copy.store.read_to())
    choose_era();
  if ((copy.is_loaded && !failure) || is_refused) renew_lease(copy, began);
  throw_if_failed(failure);
}

// A switch awaits a silent gateway for as long. A site is live again only once it has the new era.
void EraFollower::renew_lease(const Copy& copy, Instant read_at) {
  constexpr Duration time_to_fence{1000};
  if (&copy == &target_)
    context_->unfenced_until =
        flow_->state().switches().step().is_open() ? Instant{} : read_at + time_to_fence;
  if (&copy == &source_ && (!context_->era || context_->era->stored().live != Side::source)) return;
  if (!context_->has_lease()) context_->changed.notify();
  context_->lease_end = std::max(context_->lease_end, read_at + flow_->settings.session_timeout);
}

Task<bool> EraFollower::follow_target() {
  co_await read(target_);
  follow_hold();
  co_await store_era(target_, source_);
  co_return true;
}

Task<bool> EraFollower::follow_source() {
  co_await read(source_);
  co_await store_era(source_, target_);
  co_return true;
}

bool EraFollower::is_partly_promoted() const {
  const mirror::TopicPolicy& topics = flow_->topics;
  return std::ranges::any_of(flow_->state().links(), [&](const TopicPartition& link) {
    return topics.judge(link.topic) == mirror::TopicVerdict::copied && !topics.is_heartbeats(link.topic);
  });
}

void EraFollower::choose_era() {
  const mirror::GatewayEra on_target =
      target_.is_loaded ? current_gateway_era(flow_->state()) : mirror::GatewayEra{};
  const mirror::GatewayEra on_source = source_store_.state().gateways().stored_era();
  const bool is_known = target_.is_loaded ? on_target.number.value > 0 || source_.was_tried
                                          : source_.is_loaded && target_.was_tried;
  const bool from_target = target_.is_loaded && on_target.number >= on_source.number;
  const mirror::GatewayEra& era = from_target ? on_target : on_source;
  const Era* served = context_->era.get();
  if (!is_known || (served != nullptr && served->stored().number >= era.number)) return;

  const mirror::FlowSettings& flow = flow_->settings;
  const mirror::Gateways& stored = (from_target ? target_ : source_).store.state().gateways();
  if (era.live == Side::target && !from_target) {
    failure_ = fmt::format("{0} is live, and its state cannot be read; bring {0} back", flow.target_alias);
  } else if (era.live == Side::target && stored.stored_era().number != era.number && is_partly_promoted()) {
    failure_ = "only some topics are failed over; fail the rest over, or these back";
  } else {
    return begin_era(era, stored);
  }
  for (Relay* relay : context_->relays) relay->close();
  context_->era.reset();
}

void EraFollower::begin_era(const mirror::GatewayEra& era, const mirror::Gateways& stored) {
  for (Relay* relay : context_->relays) {
    if (relay->is_connected()) relay->close();
  }
  is_opening_ = context_->era != nullptr;
  context_->era = std::make_shared<Era>(era, stored.partitions(era.number));
  context_->aborted.clear();
  failure_.clear();
  follow_hold();
  context_->changed.notify();
  log::info("{} gateway: serves {}, in era {}", flow_->settings.name(),
            context_->site(era.live).admin().alias(), era.number.value);
}

void EraFollower::follow_hold() {
  if (!target_.is_loaded) return;
  std::optional<mirror::GatewayHold> hold = flow_->state().gateways().hold;
  const Instant now = steady_now();
  if (flow_->state().switches().step().is_open()) switch_seen_ = now;
  if (hold && now - switch_seen_ > hold_after_switch) hold.reset();
  const HoldStage before = context_->hold.stage();
  context_->hold.order(hold, now);
  // With a new era no client has a transaction to end.
  if (is_opening_) context_->hold.advance({}, now);
  if (!hold && std::exchange(is_opening_, false)) context_->era_opened = now;
  if (before != context_->hold.stage() || !context_->hold.is_confirmed()) context_->changed.notify();
}

// For a site that was rebuilt, and for a switch that was made without a gateway.
Task<> EraFollower::store_era(Copy& copy, const Copy& other) {
  if (!context_->era || !copy.is_loaded || context_->hold.stage() != HoldStage::none) co_return;
  mirror::GatewayEra era = context_->era->stored();
  if (copy.store.state().gateways().stored_era().number >= era.number) co_return;
  if (&copy == &target_) era.flow_era = current_gateway_era(flow_->state()).flow_era;
  mirror::GatewayPartitions partitions;
  if (era.live == Side::source) partitions = other.store.state().gateways().partitions(era.number);
  co_await copy.store.store_as_read(mirror::state_record::gateway_era(era, partitions));
}

Task<bool> EraFollower::end_abandoned_switch() {
  const std::optional<mirror::GatewayHold>& hold = flow_->state().gateways().hold;
  if (!target_.is_loaded || !hold) co_return true;
  if (context_->hold.stage() != HoldStage::none) co_return co_await switches_.end_abandoned_switch();
  mirror::Messages no_hold{mirror::state_record::gateway_hold(std::nullopt)};
  co_await flow_->store.store_as_read(std::move(no_hold));
  co_return true;
}

Task<bool> EraFollower::check_topics() {
  const std::shared_ptr<Era> era = context_->era;
  if (!era || era->topics().empty()) co_return true;
  const client::TopicLayouts layouts =
      co_await context_->site(era->stored().live).admin().describe(era->topics());
  for (const auto& [name, layout] : layouts) era->note_topic(name, layout.id);
  co_return true;
}

}  // namespace twinlog::gateway
