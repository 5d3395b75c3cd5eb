#pragma once

#include "mirror/link/writer_rules.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct WriterCheck {
  TopicPartition source;
  LinkProgress progress;  // Its position has the result.
  TargetOffset start;     // Of the target partition.
  TargetOffset end;
  std::string failure;  // Why the target may not be read.
};

// Finds out who wrote each link's target partition from `checked` up to `end`, as far as a bounded number of
// fetches gets. With Contact::target_only, the opposite flow is known from the file alone.
Task<> check_writers(FlowContext& flow, std::vector<WriterCheck>& checks, Contact contact);

// Whether the source has lost the originals of a batch that a cut-off worker wrote to the link's target.
// They lay at `from` or later. `position` is the link's.
Task<bool> has_lost_originals(FlowContext& flow, const TopicPartition& source, const LinkPosition& position,
                              SourceOffset from, const records::Batch& late);

// The log's and the risk's words for them.
std::string describe(const ForeignWrites& foreign, const TopicPartition& target, const FlowSettings& flow);

}  // namespace twinlog::mirror
