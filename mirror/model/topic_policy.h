#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <map>
#include "common/records/record.h"
#include "mirror/model/name_filter.h"
#include "mirror/model/naming.h"
#include "mirror/model/topic_overrides.h"
#include "mirror/model/transform.h"

namespace twinlog::mirror {

enum class TopicVerdict : std::uint8_t { copied, promoted, filtered_out, internal, cycle };

// Which topics one flow copies, under which names, and what it does to their records, as the file
// says.
struct TopicRules {
  Naming naming;
  NameFilter filter;
  bool copies_heartbeats = true;
  std::map<std::string, std::string> renames;  // Whole names on the target, in place of the policy's.
  std::vector<Transform> transforms;  // In order. They see the name on the target, and spare heartbeats.
  bool translates_schema_ids = false;

  friend bool operator==(const TopicRules&, const TopicRules&) = default;
};

// The rules as they apply now, given the operator's commands and what the sites have shown.
struct TopicPolicy : TopicRules {
  const TopicOverrides* overrides = nullptr;
  OriginEvidence evidence;

  [[nodiscard]] TopicVerdict judge(const std::string& source_topic) const;
  // Whether it is copied, or would be had it not been promoted.
  [[nodiscard]] bool covers(const std::string& source_topic) const;
  // Why it is not copied. REQUIRES: it is not.
  [[nodiscard]] std::string why_left_out(const std::string& source_topic) const;
  // Whether it is left out though `topics` names it outright, or for a loop that the aliases do not explain.
  [[nodiscard]] bool is_left_out_unexpectedly(const std::string& source_topic) const;
  // Whether the file or a failback selects it by its name.
  [[nodiscard]] bool is_selected(const std::string& source_topic) const;
  // Whether it is selected and not internal, wherever it came from.
  [[nodiscard]] bool wants(const std::string& source_topic) const;
  // As Naming's, but false for a user's topic with such a name.
  [[nodiscard]] bool is_heartbeats(const std::string& source_topic) const;
  [[nodiscard]] bool is_internal(const std::string& source_topic) const;
  // Heartbeats are never promoted.
  [[nodiscard]] Promotion promotion(const std::string& source_topic) const;
  [[nodiscard]] bool is_paused(const std::string& source_topic) const;
  // Whether its links must stand still, being paused, promoted or not covered any more.
  [[nodiscard]] bool is_on_hold(const std::string& source_topic) const;
  // Whether a command, and not the file, has it copied.
  [[nodiscard]] bool is_overridden(const std::string& source_topic) const;
  // Whether a command gives its copy's name.
  [[nodiscard]] bool is_routed(const std::string& source_topic) const;
  [[nodiscard]] std::string target_topic(const std::string& source_topic) const;
  // The name that MirrorMaker 2 gives the copy, taking it for heartbeats, if a new copy gets another.
  [[nodiscard]] std::optional<std::string> old_target_topic(const std::string& source_topic) const;

  // The transforms that reach this topic's records. Look them up once for a link or a batch.
  [[nodiscard]] RecordEditor editor(const std::string& source_topic) const;
  // False if the editor would change and drop nothing, so that batches can go unopened.
  [[nodiscard]] bool transforms_records(const std::string& source_topic) const;
};

}  // namespace twinlog::mirror
