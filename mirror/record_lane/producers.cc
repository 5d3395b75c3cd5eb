#include "mirror/record_lane/producers.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

void report(void* parcel, const rdkafka::Delivery& delivery) {
  Outbox::delivered(*static_cast<Outbox::Parcel*>(parcel), delivery);
}

}  // namespace

void dispose(std::shared_ptr<void> client) {
  if (client.use_count() != 1) return;
  io::spawn(io::offload([client = std::move(client)]() mutable { client.reset(); }));
}

rdkafka::Config Producers::config(Pace pace) const {
  rdkafka::Config config = rdkafka::producer_config(flow_->target);
  config["compression.type"] = records::name(flow_->codec.value_or(records::Codec::none));
  config["batch.num.messages"] = "2000";  // After a refusal, up to this many records go singly.
  if (pace == Pace::pipelined) {
    config["enable.idempotence"] = "true";
    config["enable.gapless.guarantee"] = "true";
    return config;
  }
  config["retries"] = "0";  // Without idempotence, only recovery can tell whether to send again.
  config["linger.ms"] = pace == Pace::single ? "0" : "20";
  config.erase("batch.size");
  return config;
}

Producers::Slot& Producers::active(Pace pace) {
  for (Slot& slot : slots_) {
    if (slot.pace == pace && !slot.retired) return slot;
  }
  auto producer = std::make_shared<rdkafka::Producer>(flow_->target, config(pace), report, wake_);
  return slots_.emplace_back(Slot{.id = ++last_id_, .pace = pace, .producer = std::move(producer)});
}

void Producers::send(Outbox& outbox, const TopicPartition& target, Instant now) {
  Slot& slot = active(outbox.next_is_suspect() ? Pace::single : bulk_pace_);
  bool turned_away = false;
  for (Outbox::Parcel* parcel : outbox.take(slot.id, slot.pace, now)) {
    if (turned_away) {
      Outbox::delivered(*parcel, {.fate = rdkafka::Fate::withdrawn});
      continue;
    }
    slot.producer->send(target, parcel->record, parcel);
    turned_away = parcel->delivery.has_value();
  }
  if (turned_away) wake_();
}

void Producers::poll() {
  for (Slot& slot : slots_) {
    slot.producer->poll();
    slot.retired |= slot.producer->broken();
    if (!slot.retired) continue;
    if (bulk_pace_ == Pace::pipelined && slot.producer->idempotence_refused()) {
      bulk_pace_ = Pace::lockstep;
      log::warning(
          "{}: site {} refuses idempotent writes. No record is lost, but after a fault some may be repeated "
          "or "
          "out of order. Grant IDEMPOTENT_WRITE on the cluster if the site has it",
          flow_->name(), flow_->target_alias);
    }
    if (slot.producer->unreported() == 0) {
      dispose(std::move(slot.producer));
    } else {
      slot.producer->withdraw_queued();
    }
  }
  std::erase_if(slots_, [](const Slot& slot) { return !slot.producer; });
}

void Producers::retire(std::uint64_t producer) {
  for (Slot& slot : slots_) slot.retired |= slot.id == producer;
}

void Producers::retire_outdated() {
  for (Slot& slot : slots_) slot.retired |= slot.producer->outdated();
}

std::string Producers::trouble(std::uint64_t producer) const {
  const auto slot = std::ranges::find(slots_, producer, &Slot::id);
  return slot == slots_.end() ? "" : slot->producer->trouble();
}

}  // namespace twinlog::mirror
