#pragma once

// What a file's sites hold now, and what its flows would do with it.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "mirror/model/offsets.h"

namespace twinlog::mirror {

struct PartitionPreview {
  std::int32_t partition = 0;
  SourceOffset from;  // None if the link could not start.
  SourceOffset end;
  std::string reason;  // Why it starts there, or why it could not.
};

struct TopicPreview {
  std::string source;
  std::string target;
  bool target_exists = false;
  std::vector<PartitionPreview> partitions;  // Empty if the stored progress could not be read.
};

struct LeftOut {
  std::string name;
  std::string reason;
};

struct FlowPreview {
  std::vector<TopicPreview> topics;
  std::vector<LeftOut> topics_left_out;
  std::vector<std::string> groups;
  std::vector<LeftOut> groups_left_out;
};

struct SitePreview {
  std::string cluster_id;
  std::size_t brokers = 0;
};

struct Preview {
  std::map<std::string, SitePreview> sites;  // Those that responded, by alias.
  std::map<std::string, FlowPreview> flows;  // The enabled ones that could be looked at, by name.
};

}  // namespace twinlog::mirror
