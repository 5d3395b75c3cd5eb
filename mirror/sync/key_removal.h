#pragma once

#include <functional>

#include "common/client/cluster.h"
#include "common/records/record.h"

namespace twinlog::mirror {

using IsObsolete = std::function<bool(const records::Record& last_of_its_key)>;

// Removes keys from one of MirrorMaker 2's compacted topics, whose readers in Kafka fail on a tombstone. It
// writes the other keys' last records again, and deletes all before those. It leaves a topic in which fewer
// than one key in five is obsolete, and logs a refusal.
Task<> remove_keys(client::Cluster& site, TopicPartition partition, IsObsolete is_obsolete);

}  // namespace twinlog::mirror
