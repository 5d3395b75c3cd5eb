#pragma once

#include <optional>

#include "common/client/cluster.h"

namespace twinlog::mirror {

// The first source batch that a link has not copied.
struct NextBatch {
  Timestamp written;            // As its first record says.
  ProducerId open_transaction;  // Known if the batch begins the oldest one.
};

// None at the end of the log.
Task<std::optional<NextBatch>> fetch_next_batch(client::Cluster& source, TopicPartition partition,
                                                Offset next);

}  // namespace twinlog::mirror
