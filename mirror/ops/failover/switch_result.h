#pragma once

#include "mirror/access/acl_rules.h"
#include "mirror/ops/status/group_moves.h"
#include "mirror/switches/write_fences.h"

namespace twinlog::mirror {

struct PromotedLink {
  TopicPartition source;
  std::string target_topic;
  SourceOffset last_copied;
  TargetOffset target_end;
  std::optional<std::int64_t> lag;
  // After a forced failover: the target's offsets past the stored progress, and where that is on the source.
  std::optional<std::int64_t> unplaced;
  SourceOffset copied_to;
};

struct ReturningLink {
  TopicPartition on_target;
  std::string home_topic;
  Offset from;
  std::int64_t offsets = 0;
};

using NamedRescue = std::pair<RescueName, Rescue>;

// What a switch has done, or would do.
struct SwitchResult {
  Operation operation{};
  std::string source;  // Of the flow that the command was given.
  std::string target;
  bool is_applied = false;
  bool is_forced = false;
  EraNumber era;

  std::vector<std::string> topics;
  std::vector<PromotedLink> promoted;
  std::vector<ReturningLink> returning;
  std::vector<NamedRescue> rescues;
  std::vector<GroupMove> groups;
  std::vector<FenceReport> fences;
  std::map<std::string, AclChanges> acls;  // By site.
  std::vector<std::string> removed;        // Internal topics, each with its site.
  std::vector<std::string> warnings;
  std::string summary;

  SwitchResult(Operation what, const FlowSettings& flow)
      : operation(what), source(flow.source_alias), target(flow.target_alias) {}

  void warn(const std::vector<std::string>& more) {
    for (const std::string& warning : more) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
};

report::Report report_of(const SwitchResult& result);

// Sentences on what was rescued and lost, for a summary or the history. Empty if nothing was.
std::string describe_rescues(const std::vector<NamedRescue>& rescues);
// The same for those that wait for a replay.
std::string describe_unread(const std::vector<NamedRescue>& rescues);

}  // namespace twinlog::mirror
