#pragma once

#include <map>

#include "mirror/link/start_position.h"
#include "mirror/state/flow_context.h"
#include "mirror/sync/offset_translator.h"

namespace twinlog::mirror {

// The stored progress, of any worker, that describes the topics which both sites have now.
class CurrentProgress {
 public:
  // Asks both sites, and brings the state up to date.
  static Task<CurrentProgress> look(FlowContext& flow);

  // Null if the link is not copied, or its progress cannot be trusted. Valid until the task next suspends.
  [[nodiscard]] const LinkProgress* find(const TopicPartition& source) const;
  // The link that writes to a target partition. None if there is none, or the partition has other writers.
  [[nodiscard]] std::optional<TopicPartition> source_of(const TopicPartition& target) const;
  // Whether every partition that the flow copies has one.
  [[nodiscard]] bool are_complete() const;
  [[nodiscard]] const OffsetTranslator& translator() const { return translator_; }
  [[nodiscard]] Instant looked() const { return looked_; }

 private:
  struct Pair {
    PartitionOffsets offsets;  // Without offsets.
    std::int32_t partitions = 0;
  };

  struct EndedEpoch {
    LeaderEpoch epoch;
    TargetOffset end;  // 0 if the target does not say.
  };

  explicit CurrentProgress(const State& state) : state_(&state) {}

  Task<> find_ended_epochs(client::Cluster& target, const client::TopicLayouts& layouts);
  [[nodiscard]] bool may_have_lost_copies(const TopicPartition& source, const LinkPosition& position) const;
  [[nodiscard]] bool may_have_gained_writers(const TopicPartition& source,
                                             const LinkPosition& position) const;

  const State* state_;
  Instant looked_ = steady_now();
  // The links that could have other writers, with their LinkPosition::others_end at the look.
  std::map<TopicPartition, TargetOffset> others_ends_;
  // The links whose target has had an election since they started, with the leader epoch of that start.
  std::map<TopicPartition, EndedEpoch> ended_epochs_;
  std::map<std::string, Pair> topics_;               // By source name.
  std::multimap<std::string, std::string> sources_;  // By target name.
  bool lacks_a_copy_ = false;
  OffsetTranslator translator_;
};

}  // namespace twinlog::mirror
