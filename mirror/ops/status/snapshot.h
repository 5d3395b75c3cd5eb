#pragma once

#include <functional>

#include "mirror/link/link_state.h"
#include "mirror/link/partition_offsets.h"
#include "mirror/sync/offset_translator.h"

namespace twinlog::mirror {

// What a command is limited to.
struct Choice {
  NameFilter topics{{".*"}, {}};  // Of source names.
  NameFilter groups{{".*"}, {}};
  Duration max_lag = stalled_after;  // A record that has waited longer is a risk.

  [[nodiscard]] bool is_everything() const { return topics == Choice{}.topics && groups == Choice{}.groups; }
};

using TopicTest = std::function<bool(const std::string& source_topic)>;

// The chosen topics that hold users' records: no heartbeats, none of a drill, and none that is retired.
TopicTest data_topics(const FlowContext& flow, NameFilter chosen);

struct LinkSnapshot : ListedLink {
  std::optional<LinkProgress> progress;  // Only if it is about the topics that are there now.
  bool has_stale_progress = false;       // If it is not.
  bool awaits_reset = false;

  // Source offsets that are left to copy. Only for a snapshot that has the source.
  [[nodiscard]] std::int64_t lag() const;
  [[nodiscard]] bool is_drained() const;
  // The first offset at which the source may not hold what was copied, or else the link's position.
  // Only for a snapshot that has the source, and a link with progress.
  [[nodiscard]] SourceOffset source_divergence() const;
};

// A flow's links at one moment. The progress was read before the sites were asked.
struct FlowSnapshot {
  bool has_source = false;
  std::string source_failure;  // Why not, if it was tried.
  client::TopicLayouts source;
  client::TopicLayouts target;
  std::vector<LinkSnapshot> links;  // In the order of their sources.

  // Null if there is none.
  [[nodiscard]] const LinkSnapshot* find(const TopicPartition& source) const;
  [[nodiscard]] std::set<std::string> topics() const;
  // Throws ErrorKind::retriable for a link that a site did not respond for.
  void require_responses() const;
};

// Has the links of the source's topics, and those of promoted topics that only the state knows. Without the
// source it has all that the state knows.
Task<FlowSnapshot> take_snapshot(FlowContext& flow, TopicTest is_chosen,
                                 Contact contact = Contact::both_sites);
// The same, with the source if that responds.
Task<FlowSnapshot> take_best_snapshot(FlowContext& flow, TopicTest is_chosen);
// For the snapshot's links.
Task<OffsetTranslator> translator_for(FlowContext& flow, const FlowSnapshot& snapshot);

}  // namespace twinlog::mirror
