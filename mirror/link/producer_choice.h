#pragma once

// Under which producer id, epoch and sequence a link goes on. No I/O.

#include <optional>

#include "mirror/link/start_position.h"
#include "mirror/link/tail_matcher.h"

namespace twinlog::mirror {

// None if the id is unknown, or has no epoch left.
std::optional<records::ProducerStamp> next_epoch(const records::ProducerStamp& producer);

// Keeps the sequence wherever that is safe, because the broker then refuses a second copy of a write that
// lands late. Otherwise raises the epoch. None if the link needs a new producer id.
// `placed` includes what was recovered, and `selection` is that of the records to come.
std::optional<records::ProducerStamp> choose_producer(const StartPosition& placed, const TailReport& tail,
                                                      Selection selection, bool needs_new_epoch);

}  // namespace twinlog::mirror
