#pragma once

// Whether a source topic whose name says that it came from the target really did. No I/O.

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "mirror/model/settings.h"

namespace twinlog::mirror {

struct OriginFacts {
  enum class Original : std::uint8_t { absent, present, hidden };
  enum class Contents : std::uint8_t { unknown, empty, same, different };

  Original original = Original::absent;   // On the target. One that may not be described is hidden.
  Contents contents = Contents::unknown;  // Whether the topic's last record is in the original.
  bool is_copied_already = false;         // This flow has progress for it.
  bool is_named = false;                  // `topics` names it outright.
  bool has_mirror = false;                // Internal topics show a mirror on the route that the name gives.
  bool may_have_mirror = false;           // Such topics may not be described.
  bool has_progress = false;              // That mirror's progress was read.
  bool has_state = false;                 // It is Twinlog's, which stores progress before it copies.
  bool is_in_progress = false;            // It lists this topic as a copy.
};

// Whether comparing contents could change the decision.
bool needs_contents(const OriginFacts& facts);
TopicOrigin decide_origin(const OriginFacts& facts, const Upstream& upstream, const FlowSettings& flow);

// Of `topics`, which the flow's policy accepts, those that would go round a loop that no alias shows.
std::map<std::string, TopicOrigin> find_loops(const std::set<std::string>& topics, bool is_one_cluster,
                                              const FlowSettings& flow, const TopicPolicy& policy);

}  // namespace twinlog::mirror
