#pragma once

// What a flow needs of its sites, given what they hold. No I/O.

#include <set>
#include <string>
#include <vector>

#include "common/client/cluster.h"
#include "mirror/model/settings.h"
#include "mirror/ops/check/preview.h"
#include "mirror/ops/check/required_acls.h"

namespace twinlog::mirror {

// A topic that the mirror writes to, and creates if it is missing.
struct OwnTopic {
  std::string name;
  ReplicationFactor replicas;
  std::string replicas_key;
  std::int32_t partitions = 1;
  bool on_source = false;
  Operations operations = 0;
  Severity severity = Severity::error;  // Of going without.
  std::string purpose;
};

std::vector<OwnTopic> internal_topics(const FlowSettings& flow);

struct FlowFacts {
  client::TopicLayouts source;   // All that the source shows.
  client::TopicLayouts target;   // The copies, whether or not they exist.
  std::set<std::string> groups;  // All that the source shows.
  std::set<std::string> purged;  // The repartition topics among those that are copied.
  bool has_acls_to_copy = false;
};

// By client. The permission to create topics is not among them: only a trial shows whether it is missing.
struct FlowNeeds {
  std::vector<Need> source;
  std::vector<Need> source_admin;
  std::vector<Need> target;
  std::vector<Need> target_admin;
};

FlowNeeds needs_of(const FlowSettings& flow, const FlowFacts& facts, const FlowPreview& preview);

// Adds the state topics of the file's other flows that write to this one's topics.
void add_shared_needs(FlowNeeds& needs, const FlowSettings& flow, const std::vector<FlowSettings>& all_flows,
                      const FlowPreview& preview);

bool follows_groups(const FlowSettings& flow);

}  // namespace twinlog::mirror
