#pragma once

#include "mirror/link/recovery.h"

namespace twinlog::mirror {

struct SurveyedLink {
  LinkEnds ends;
  Survey survey;  // A partition that a site lacks is empty, and its topic has no id.
  bool on_source = false;
  bool on_target = false;
  std::string failure;  // Set if a site did not answer for it, and the offsets mean nothing.
};

// Surveys many links for a command. A site is asked only about the partitions that its layouts have.
Task<std::vector<SurveyedLink>> survey_links(FlowContext& flow, std::vector<LinkEnds> links,
                                             const client::TopicLayouts& source,
                                             const client::TopicLayouts& target);

}  // namespace twinlog::mirror
