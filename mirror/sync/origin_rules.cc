#include "mirror/sync/origin_rules.h"

#include <fmt/core.h>

namespace twinlog::mirror {
namespace {

using Original = OriginFacts::Original;
using Contents = OriginFacts::Contents;

// Sites in a chain may each call the one before by the same alias, but hardly this often.
constexpr int most_passes = 3;

// How often the name has left the source before, counting only laps whose topic the source still has.
int count_passes(std::string topic, const std::set<std::string>& topics, const Naming& naming) {
  int count = 0;
  for (auto before = naming.upstream(topic, naming.source); before && topics.contains(before->original);
       before = naming.upstream(topic, naming.source)) {
    topic = before->original;
    ++count;
  }
  return count;
}

TopicOrigin came_from_target(const Upstream& upstream, const FlowSettings& flow) {
  if (upstream.alias == flow.topics.naming.target)
    return {TopicOrigin::Kind::echo, fmt::format("it came from {}", upstream.alias)};
  return {TopicOrigin::Kind::loop,
          fmt::format("the source mirrors from {0} under the alias {1}, so its topics {1}{2}* came from {0}; "
                      "give each site one alias in every file",
                      flow.target_alias, upstream.alias, flow.topics.naming.separator)};
}

bool is_shown_to_be_own(const OriginFacts& facts) {
  if (facts.original == Original::present)
    return facts.contents == Contents::different && (!facts.has_mirror || facts.has_state);
  const bool has_no_mirror =
      !facts.has_mirror && !(facts.may_have_mirror && facts.original == Original::hidden);
  return has_no_mirror || facts.is_named || (facts.has_progress && facts.contents != Contents::empty);
}

}  // namespace

bool needs_contents(const OriginFacts& facts) {
  return facts.original == Original::present && facts.contents != Contents::empty &&
         !facts.is_copied_already && !facts.is_in_progress && (!facts.has_mirror || facts.has_progress);
}

TopicOrigin decide_origin(const OriginFacts& facts, const Upstream& upstream, const FlowSettings& flow) {
  if (facts.is_copied_already) return {TopicOrigin::Kind::own};
  if (facts.is_in_progress || facts.contents == Contents::same) return came_from_target(upstream, flow);
  if (is_shown_to_be_own(facts)) return {TopicOrigin::Kind::own};
  // An empty topic shows nothing yet, and has nothing to lose.
  if (facts.contents == Contents::empty) {
    return {TopicOrigin::Kind::empty,
            fmt::format("its name says that it came from {}, and it has no record yet to show otherwise",
                        flow.target_alias)};
  }
  if (facts.original == Original::present && facts.has_mirror && facts.contents == Contents::unknown)
    return came_from_target(upstream, flow);
  return {TopicOrigin::Kind::unknown,
          fmt::format("it may be a copy of {} on {}, and is left out lest it go back there",
                      upstream.original, flow.target_alias),
          facts.original == Original::present
              ? fmt::format("if it is a copy, list it in topics.exclude; if not, give {} an alias that the "
                            "name does not hold, with target.cluster.alias",
                            flow.target_alias)
              : "if it is a copy, list it in topics.exclude; if not, give its whole name in `topics`"};
}

std::map<std::string, TopicOrigin> find_loops(const std::set<std::string>& topics, bool is_one_cluster,
                                              const FlowSettings& flow, const TopicPolicy& policy) {
  const Naming& naming = flow.topics.naming;
  std::map<std::string, TopicOrigin> loops;
  for (const std::string& topic : topics) {
    if (is_one_cluster) {
      const std::string copy = policy.target_topic(topic);
      if (topics.contains(copy)) {
        loops[copy] = {
            copy == topic ? TopicOrigin::Kind::unknown : TopicOrigin::Kind::loop,
            fmt::format("{} and {} are two aliases for one cluster, so the flow would copy its own copies",
                        flow.source_alias, flow.target_alias),
            "check their bootstrap.servers"};
      }
    }
    if (count_passes(topic, topics, naming) >= most_passes && policy.target_topic(topic) != topic) {
      loops.try_emplace(topic,
                        TopicOrigin{TopicOrigin::Kind::unknown,
                                    fmt::format("names have passed the alias {} {} times, which is a loop",
                                                naming.source, most_passes),
                                    "give each site one alias in every file"});
    }
  }
  return loops;
}

}  // namespace twinlog::mirror
