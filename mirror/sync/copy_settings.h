#pragma once

// Reads what config sync decides by. The worker, `status` and `check` share it, and so agree.

#include <map>
#include <string>
#include <vector>

#include "mirror/link/mirrored_topic.h"
#include "mirror/state/flow_context.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {

struct CopySettings {
  std::vector<MirroredTopic> topics;  // Those of the flow that feed this copy.
  CopyFacts facts;
  client::ApiError source_outcome;  // The first failure to describe one of them.
  client::ApiError copy_outcome;
  SettingsPlan plan;  // Empty unless is_known().

  [[nodiscard]] bool is_known() const { return source_outcome.ok() && copy_outcome.ok(); }
  // Why it is not known.
  [[nodiscard]] std::string failure() const {
    return (copy_outcome.ok() ? source_outcome : copy_outcome).text();
  }
  [[nodiscard]] std::string cure() const;
};

using CopiesSettings = std::map<std::string, CopySettings>;  // By target topic.

// The target's broker-wide values, as its state topic shows them. Empty if that may not be described.
Task<SettingValues> read_target_defaults(FlowContext& flow);

// Splits topics into rounds whose descriptions take little memory. Those of one copy stay together.
std::vector<std::vector<MirroredTopic>> in_rounds(std::vector<MirroredTopic> topics);

// Also fills in what each topic takes from its settings. Without the source, it goes by the source's settings
// as they were last stored.
Task<CopiesSettings> read_copy_settings(FlowContext& flow, std::vector<MirroredTopic> topics,
                                        Contact contact);

}  // namespace twinlog::mirror
