#include "mirror/record_lane/outbox.h"

#include <algorithm>

#include "mirror/record_lane/reading.h"

namespace twinlog::mirror {
namespace {

using rdkafka::Fate;

constexpr std::size_t pipelined_window = std::size_t{8} << 20;
constexpr std::size_t lockstep_window = 900'000;  // Below librdkafka's batch.size.
// A broker forgets a producer by its records' timestamps, so on old records any pause can be enough.
constexpr Duration broker_memory{1'000};

SourceOffset offset_of(const Outbox::Parcel& parcel) { return SourceOffset{parcel.record.offset.value}; }
bool is_stored(const Outbox::Parcel& parcel) {
  return parcel.delivery && parcel.delivery->fate == Fate::stored;
}
bool is_refused(const Outbox::Parcel& parcel) {
  return parcel.delivery &&
         (parcel.delivery->fate == Fate::refused || parcel.delivery->fate == Fate::too_large);
}

}  // namespace

Outbox::Outbox(LinkId link, SourceOffset from, SourceOffset suspect_until)
    : link_(link),
      read_to_(from),
      reported_to_(from),
      suspect_until_(suspect_until),
      window_limit_(pipelined_window) {}

void Outbox::add(records::Record record, rdkafka::Message message) {
  const std::size_t weight = rdkafka::weight(record);
  parcels_.push_back(
      {.owner = this, .record = std::move(record), .message = std::move(message), .weight = weight});
  weight_ += weight;
  read_to_ = offset_of(parcels_.back()) + 1;
}

void Outbox::skip_to(SourceOffset next) { read_to_ = std::max(read_to_, next); }

void Outbox::trim(std::size_t weight) {
  while (parcels_.size() > sent_ && weight_ > weight) {
    read_to_ = offset_of(parcels_.back());
    weight_ -= parcels_.back().weight;
    parcels_.pop_back();
  }
}

bool Outbox::next_is_suspect() const {
  return sent_ < parcels_.size() && offset_of(parcels_[sent_]) < suspect_until_;
}

std::size_t Outbox::window(Pace pace) const {
  if (pace == Pace::lockstep) return sent_ == 0 ? std::min(window_limit_, lockstep_window) : 0;
  return pace == Pace::pipelined && known_to_broker_ ? window_limit_ : 0;
}

std::vector<Outbox::Parcel*> Outbox::take(std::uint64_t producer, Pace pace, Instant now) {
  if (failed_ || sent_ == parcels_.size() || (sent_ > 0 && producer != producer_)) return {};
  if (sent_ == 0) {
    if (producer != producer_ || now - moved_at_ > broker_memory) known_to_broker_ = false;
    producer_ = producer;
    moved_at_ = now;
  }
  const std::size_t limit = window(pace);
  std::vector<Parcel*> taken;
  while (sent_ < parcels_.size() && (sent_ == 0 || sent_weight_ + parcels_[sent_].weight <= limit)) {
    taken.push_back(&parcels_[sent_++]);
    sent_weight_ += taken.back()->weight;
  }
  unreported_ += taken.size();
  return taken;
}

void Outbox::delivered(Parcel& parcel, const rdkafka::Delivery& delivery) {
  parcel.delivery = delivery;
  --parcel.owner->unreported_;
  if (delivery.fate != Fate::stored) parcel.owner->failed_ = true;
}

std::optional<LinkStop> Outbox::settle(LaneListener& listener, Instant now) {
  report_stored(listener, now);
  const SourceOffset next = parcels_.empty() ? read_to_ : offset_of(parcels_.front());
  if (next > reported_to_) {
    reported_to_ = next;
    listener.passed(link_, next);
  }
  if (!failed_ || in_flight()) return std::nullopt;
  return judge_failure();
}

void Outbox::report_stored(LaneListener& listener, Instant now) {
  Run run;
  Load load;
  while (!parcels_.empty() && is_stored(parcels_.front())) {
    const Parcel& parcel = parcels_.front();
    const TargetOffset target{parcel.delivery->offset.value};
    if (run.count == 0 || offset_of(parcel) != run.source_end() || target != run.target_end()) {
      if (run.count > 0) listener.copied(link_, run);
      run = {.source = offset_of(parcel), .target = target};
    }
    ++run.count;
    load.add(parcel.record, plain_size(parcel.record));
    --sent_;
    sent_weight_ -= parcel.weight;
    weight_ -= parcel.weight;
    parcels_.pop_front();
  }
  if (run.count == 0) return;
  listener.copied(link_, run);
  listener.acknowledged(link_, load);
  reported_to_ = run.source_end();
  known_to_broker_ = true;
  moved_at_ = now;
}

std::optional<LinkStop> Outbox::judge_failure() {
  const auto sent_end = parcels_.begin() + static_cast<std::ptrdiff_t>(sent_);
  const rdkafka::Delivery first = *parcels_.front().delivery;
  LinkStop stop{.cause = StopCause::transient, .reason = std::string(first.cause), .offset = reported_to_};
  stop.settled = std::none_of(parcels_.begin(), sent_end, [](const Parcel& parcel) {
    return is_stored(parcel) || parcel.delivery->in_doubt;
  });
  const bool went_alone = stop.offset < suspect_until_;
  if (first.fate != Fate::withdrawn) suspect_refused_batch();
  if (!stop.settled || first.fate == Fate::failed) return stop;
  if (first.fate == Fate::denied) {
    stop.cause = StopCause::blocked;
    return stop;
  }
  // A batch is refused whole, so only a record that was refused by itself is known to be at fault.
  if (is_refused(parcels_.front()) && went_alone) {
    stop.cause = StopCause::refused;
    return stop;
  }
  std::for_each(parcels_.begin(), sent_end, [](Parcel& parcel) { parcel.delivery.reset(); });
  sent_ = 0;
  sent_weight_ = 0;
  failed_ = false;
  known_to_broker_ = false;
  return std::nullopt;
}

void Outbox::suspect_refused_batch() {
  std::size_t count = 1;
  std::size_t weight = parcels_.front().weight;
  while (count < sent_ && is_refused(parcels_[count])) weight += parcels_[count++].weight;
  suspect_until_ = std::max(suspect_until_, offset_of(parcels_[count - 1]) + 1);
  // The topic may take each of these records and yet not a batch of them.
  if (parcels_.front().delivery->fate == Fate::too_large) window_limit_ = std::min(window_limit_, weight / 2);
}

}  // namespace twinlog::mirror
