#pragma once

#include "common/io/scope.h"
#include "mirror/model/settings.h"
#include "mirror/state/inbound_flows.h"
#include "mirror/state/shared_partition.h"

namespace twinlog::mirror {

// The other flows into one flow's source and target.
class Neighbours {
 public:
  Neighbours(const FlowSettings& flow, const TopicPolicy& topics, const State& own, client::Cluster& source,
             client::Cluster& target)
      : flow_(&flow),
        topics_(&topics),
        own_(&own),
        source_(source, "", flow.target_alias),
        target_(target, flow.source_alias) {}

  // Each returns once all that was stored on its site before `time` has been read. A link stores a producer
  // id before it uses it, so a reading from after a fetch knows the writers of all that the fetch brought.
  Task<> read_source(Instant time = steady_now());
  Task<> read_target(Instant time = steady_now());
  // Starts read_source() in the background, unless a reading is under way.
  void prefetch_source(Instant time);

  // As far as the sites have been read. `position` is the link's own, and identifies its two topics.
  [[nodiscard]] SharedPartition of(const TopicPartition& source, const LinkPosition& position) const;
  // The state of the flow from `alias` into the target, which may be this one, or into the source. Null if
  // there is none. Valid until the task next suspends.
  [[nodiscard]] const State* into_target(const std::string& alias) const;
  [[nodiscard]] const State* into_source(const std::string& alias) const;

  // Whether the file has the opposite flow copy the topic too, under the same name.
  [[nodiscard]] bool is_two_way(const std::string& source_topic) const;

  [[nodiscard]] const InboundFlows& on_source() const { return source_; }
  [[nodiscard]] const InboundFlows& on_target() const { return target_; }

 private:
  Task<> try_read_source(Instant time);

  const FlowSettings* flow_;
  const TopicPolicy* topics_;
  const State* own_;
  InboundFlows source_;
  InboundFlows target_;
  io::Scope tasks_;
};

// Whether the copy's name shows where it came from, so that no flow copies it back or feeds it by mistake.
bool has_prefixed_name(const FlowSettings& flow, const std::string& source_topic,
                       const std::string& target_topic);
// The same for a copy of a topic on the site `alias`.
bool has_prefixed_name(const FlowSettings& flow, const std::string& source_topic,
                       const std::string& target_topic, const std::string& alias);

}  // namespace twinlog::mirror
