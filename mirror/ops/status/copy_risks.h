#pragma once

// The risks that follow from a flow's snapshot, its state and its links' reports. No I/O.

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

void add_copy_risks(const FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                    FlowStatus& status);

// The copies whose originals are gone. Only for a snapshot that has the source.
std::vector<Risk> find_deleted_topics(const FlowContext& flow, const FlowSnapshot& snapshot,
                                      const TopicTest& is_chosen);

// For a link whose source has lost records that were copied, which no worker has noticed yet.
Risk lost_originals(const TopicPartition& source);

// What makes a copy equal to its source again, whatever has happened to it.
std::string recopy_cure(const FlowContext& flow, const std::string& target_topic);

}  // namespace twinlog::mirror
