#include "tools/mirror_maker1/writer.h"

#include <algorithm>
#include <thread>

#include "common/base/error.h"
#include "common/base/log.h"

namespace twinlog::mirror::maker1 {
namespace {

using rdkafka::DeliveryStatus;

constexpr Duration poll_step{100};
constexpr Duration retry_pause{1'000};
constexpr Duration stop_timeout{5'000};

}  // namespace

rdkafka::Producer& Writer::producer() {
  if (producer_ && !producer_->outdated()) return *producer_;
  rdkafka::Config config = job_->target.config;
  if (idempotent_) {
    config["enable.idempotence"] = "true";
    config["enable.gapless.guarantee"] = "true";
  } else {
    config["max.in.flight"] = "1";
  }
  const auto report = [](void* item, const rdkafka::Delivery& delivery) {
    static_cast<Item*>(item)->delivery = delivery;
    static_cast<Item*>(item)->done = delivery.fate == DeliveryStatus::stored;
  };
  return producer_.emplace(job_->target.site, config, report);
}

std::optional<rdkafka::Listing> Writer::list() {
  producer().poll();
  return producer().list_or_complain();
}

void Writer::write(std::span<Item> items, const std::stop_token& stop) {
  std::vector<Item*> all;
  for (Item& item : items) all.push_back(&item);
  write_in_order(std::move(all), stop);
}

void Writer::write_in_order(std::vector<Item*> items, const std::stop_token& stop) {
  while (!items.empty()) {
    const bool alone = items.size() == 1;
    send_and_wait(items, stop);
    std::erase_if(items, [](const Item* item) { return item->done; });
    if (items.empty() || stop.stop_requested()) return;

    const auto culprit = std::ranges::find_if(
        items, [](const Item* item) { return item->delivery->fate != DeliveryStatus::withdrawn; });
    const DeliveryStatus fate =
        culprit == items.end() ? DeliveryStatus::withdrawn : (*culprit)->delivery->fate;
    const bool refused = fate == DeliveryStatus::refused || fate == DeliveryStatus::too_large;
    if (refused && !alone) {
      // A batch is refused whole, so halve until the record at fault stands alone.
      const auto middle = items.begin() + (std::ssize(items) / 2);
      write_in_order({items.begin(), middle}, stop);
      items.erase(items.begin(), middle);
      if (stop.stop_requested()) return;
    } else if (refused || (fate == DeliveryStatus::denied && job_->aborts_on_refusal)) {
      return give_up_on(**culprit);
    } else {
      if (fate != DeliveryStatus::withdrawn) {
        const std::string& topic = (*culprit)->source.topic;
        log::trouble(topic, fmt::format("site {} cannot take topic {} yet: {}", job_->target.site.alias,
                                        topic, (*culprit)->delivery->cause));
      }
      std::this_thread::sleep_for(retry_pause);
    }
  }
}

// Afterwards every item has a delivery, unless a stop was requested.
void Writer::send_and_wait(const std::vector<Item*>& items, const std::stop_token& stop) {
  rdkafka::Producer& sender = producer();
  bool turned_away = false;
  for (Item* item : items) {
    item->delivery.reset();
    if (turned_away) {
      item->delivery = {.fate = DeliveryStatus::withdrawn};
      continue;
    }
    sender.send({item->source.topic, rdkafka::any_partition}, item->record, item);
    turned_away = item->delivery.has_value();
  }
  Instant deadline = Instant::max();
  while (sender.unreported() > 0 && steady_now() < deadline) {
    sender.poll(poll_step);
    sender.complain();
    if (sender.broken()) sender.withdraw_queued();
    if (stop.stop_requested()) deadline = std::min(deadline, steady_now() + stop_timeout);
  }
  if (idempotent_ && sender.idempotence_refused()) {
    idempotent_ = false;
    log::warning("site {} refuses idempotent writes, so a retry may repeat records", job_->target.site.alias);
  }
  // After a failure it may be broken, or remember a missing topic, or still hold these records.
  if (!std::ranges::all_of(items, &Item::done)) producer_.reset();
}

void Writer::give_up_on(Item& item) {
  const std::string refusal =
      fmt::format("site {} refuses offset {} of {}: {}", job_->target.site.alias, item.record.offset.value,
                  to_string(item.source), item.delivery->cause);
  if (job_->aborts_on_refusal) throw Error("{}", refusal);
  log::warning("{}; it is dropped, as --abort.on.send.failure allows ({} by this stream)", refusal,
               ++dropped_);
  item.done = true;
}

}  // namespace twinlog::mirror::maker1
