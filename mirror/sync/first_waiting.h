#pragma once

#include <optional>

#include "common/client/cluster.h"

namespace twinlog::mirror {

// The batch at which a link goes on.
struct FirstWaiting {
  Timestamp written;            // As its first record says.
  ProducerId open_transaction;  // Known if the batch begins the oldest one.
};

// None at the end of the log.
Task<std::optional<FirstWaiting>> look_at_first_waiting(client::Cluster& source, TopicPartition partition,
                                                        Offset next);

}  // namespace twinlog::mirror
