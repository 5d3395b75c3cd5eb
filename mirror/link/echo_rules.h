#pragma once

// Which source batches a link must not copy, because they came from its target. No I/O.

#include "mirror/pipeline/pipeline.h"
#include "mirror/state/shared_partition.h"

namespace twinlog::mirror {

// Links that could meet their own records again store their producer id and upstream topics this long before
// they send under them. So the other flows' state need only be this fresh when a fetch is judged.
inline constexpr Duration announcement_time{2000};

// `own` is the link's stored progress. A batch from a topic that it does not name as upstream ends the link,
// and that topic is added to `upstream` for its next start.
Screening screen_batch(const records::BatchHeader& header, const SharedPartition& shared,
                       const LinkPosition& own, std::vector<ClusterTopic>& upstream);

}  // namespace twinlog::mirror
