#pragma once

// The repartition topics of Kafka Streams. They have no retention: the application deletes what it has read.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mirror/link/mirrored_topic.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

inline constexpr std::string_view repartition_suffix = "-repartition";
inline constexpr std::string_view changelog_suffix = "-changelog";

// The groups for which the topic's name is `<application.id>-<name>` and the suffix.
std::vector<std::string> streams_applications_of(const std::string& topic,
                                                 const std::set<std::string>& groups,
                                                 std::string_view suffix = repartition_suffix);

// The offset before which the copy holds only records that the source has purged and the application has
// read. Nothing if the copy must not be trimmed.
std::optional<TargetOffset> trim_point(const LinkProgress& progress, SourceOffset source_start,
                                       SourceOffset committed);

class PurgedTopics {
 public:
  explicit PurgedTopics(FlowContext& flow) : flow_(&flow) {}

  // Learns which of the source's topics are repartition topics. Asks for groups only if a name suggests one.
  Task<> find(const std::vector<std::string>& topics);
  [[nodiscard]] bool contains(const std::string& topic) const { return applications_.contains(topic); }

  // Deletes from the copies what their sources have purged. No other topic may feed those copies.
  Task<> trim(std::vector<MirroredTopic> topics);

 private:
  using Offsets = std::map<TopicPartition, SourceOffset>;

  Task<Offsets> read_committed(const std::vector<MirroredTopic>& topics);
  // By target partition.
  Task<std::map<TopicPartition, TargetOffset>> plan_trims(const std::vector<MirroredTopic>& topics);

  FlowContext* flow_;
  std::map<std::string, std::vector<std::string>> applications_;  // By source topic.
};

}  // namespace twinlog::mirror
