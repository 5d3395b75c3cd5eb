#pragma once

// Looks at a few records of topics whose names leave in doubt what they are.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/client/cluster.h"
#include "mirror/model/offsets.h"

namespace twinlog::mirror {

// A partition that holds records.
struct SamplePlace {
  TopicPartition partition;
  Offset start;
  Offset end;
};

// Nothing for a topic that is empty, and no entry for one that the site does not respond for.
using SamplePlaces = std::map<std::string, std::optional<SamplePlace>>;
Task<SamplePlaces> find_sample_places(client::Cluster& site, const client::TopicLayouts& layouts,
                                      std::vector<std::string> topics);

// Each gives nothing if the records cannot be read.
// Whether its last record is a heartbeat or a checkpoint in MirrorMaker 2's format.
Task<std::optional<bool>> holds_mirror_records(client::Cluster& site, SamplePlace place);
// Whether its last record is also in the same partition of `original` on the other site.
Task<std::optional<bool>> is_copy_of(client::Cluster& site, SamplePlace place, client::Cluster& other_site,
                                     std::string original);

}  // namespace twinlog::mirror
