#include "mirror/link/producer_choice.h"

#include <limits>

namespace twinlog::mirror {

std::optional<records::ProducerStamp> next_epoch(const records::ProducerStamp& producer) {
  constexpr ProducerEpoch last_epoch{std::numeric_limits<std::int16_t>::max() - 1};
  if (!producer.id.known() || producer.epoch >= last_epoch) return std::nullopt;
  return records::ProducerStamp{
      producer.id, ProducerEpoch{static_cast<std::int16_t>(producer.epoch.value + 1)}, Sequence{0}};
}

std::optional<records::ProducerStamp> choose_producer(const StartPosition& placed, const TailReport& tail,
                                                      Selection selection, bool needs_new_epoch) {
  const LinkPosition& position = placed.progress.position;
  if (!position.producer.id.known()) return std::nullopt;
  const bool numbers_alike =
      selection == position.selection && (position.resolved || selection != Selection::unstable);
  if (tail.sequence_holds && numbers_alike && !placed.jumped && !needs_new_epoch) return position.producer;
  return next_epoch({position.producer.id, std::max(tail.highest_epoch, position.producer.epoch)});
}

}  // namespace twinlog::mirror
