#pragma once

#include <set>
#include "mirror/link/recovery.h"

namespace twinlog::mirror {

struct ListedLink {
  LinkEnds ends;
  PartitionOffsets offsets;  // A partition that a site lacks is empty, and its topic has no id.
  bool on_source = false;
  bool on_target = false;
  std::string failure;  // Set if a site did not respond for it, and the offsets mean nothing.
};

// Lists the offsets of many links for a command. A site is asked only about the partitions that its layouts
// have.
Task<std::vector<ListedLink>> list_link_offsets(FlowContext& flow, std::vector<LinkEnds> links,
                                                const client::TopicLayouts& source,
                                                const client::TopicLayouts& target);

// By their target partitions, the links for which both sites are seen to hold what the stored progress says.
Task<std::map<TopicPartition, PartitionOffsets>> find_intact_copies(FlowContext& flow,
                                                                    std::vector<LinkEnds> links);

}  // namespace twinlog::mirror
