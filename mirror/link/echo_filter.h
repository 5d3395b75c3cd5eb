#pragma once

#include <memory>

#include "mirror/link/echo_rules.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Whether records could go round between the link's two topics.
bool could_echo(const FlowContext& flow, const TopicPartition& source, const std::string& target_topic);

// Whether the link's source may hold copies that it must leave out.
bool needs_screen(const FlowContext& flow, const TopicPartition& source, const std::string& target_topic);

// Why the copies in such a source cannot be told from other records. Empty if they can.
std::string explain_unknown_origins(const FlowContext& flow, const std::string& source_topic);

// The same for other flows' copies in the link's target.
std::string explain_unknown_writers(const FlowContext& flow, const std::string& source_topic,
                                    const std::string& target_topic);

// Applies the echo rules to one run of a link, by what the flows into its source have stored.
class EchoFilter {
 public:
  EchoFilter(FlowContext& flow, TopicPartition source, LinkPosition stored)
      : flow_(&flow), source_(std::move(source)), stored_(std::move(stored)) {}

  // For the batches of a fetch that has just come. The result must not outlive this.
  Task<BatchScreen> prepare();
  // Topics that the link must store as upstream before it goes on.
  [[nodiscard]] const std::vector<ClusterTopic>& new_upstream() const { return new_upstream_; }

 private:
  FlowContext* flow_;
  TopicPartition source_;
  LinkPosition stored_;
  Instant as_of_ = Instant::min();
  SharedPartition shared_;
  std::vector<ClusterTopic> new_upstream_;
};

}  // namespace twinlog::mirror
