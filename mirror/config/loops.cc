#include "mirror/config/loops.h"

#include <deque>
#include <set>
#include <utility>

namespace twinlog::mirror {
namespace {

// Keeps a file with many flows and long lists quick to read.
constexpr std::size_t max_steps = 1'000'000;

// A name that each alternative of the pattern is likely to match.
std::set<std::string> examples_of(const std::vector<std::string>& patterns) {
  std::set<std::string> examples;
  for (const std::string& pattern : patterns) {
    std::string example;
    for (std::string_view rest = pattern; !rest.empty(); rest.remove_prefix(1)) {
      if (rest.starts_with("(?!") || rest.starts_with("(?i)")) {
        rest.remove_prefix(rest.find(')'));
      } else if (rest.starts_with(".*") || rest.starts_with(".+")) {
        example += 'x';
      } else if (rest.starts_with('|')) {
        examples.insert(std::exchange(example, {}));
      } else if (std::string_view{"^$()[]?*+:\\"}.find(rest.front()) == std::string_view::npos) {
        example += rest.front();
      }
    }
    examples.insert(example);
  }
  examples.erase("");
  return examples;
}

std::optional<Loop> follow(const std::vector<FlowPolicy>& routes, const std::string& home,
                           const std::string& topic, std::size_t& steps) {
  std::set<std::string> reached;
  for (std::deque<Loop> copies{{topic, {home}}}; !copies.empty(); copies.pop_front()) {
    steps += routes.size();
    for (const FlowPolicy& route : routes) {
      const Loop& copy = copies.front();
      if (route.flow.source != copy.sites.back() || reached.contains(route.flow.target)) continue;
      if (route.policy.judge(copy.topic) != TopicVerdict::copied) continue;
      std::vector<std::string> sites = copy.sites;
      sites.push_back(route.flow.target);
      if (route.flow.target == home) return Loop{topic, sites};
      reached.insert(route.flow.target);
      copies.push_back({route.policy.target_topic(copy.topic), sites});
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Loop> find_loop(const std::vector<FlowPolicy>& routes) {
  std::size_t steps = 0;
  for (const FlowPolicy& route : routes) {
    for (const std::string& topic : examples_of(route.policy.filter.include())) {
      if (std::optional<Loop> loop = follow(routes, route.flow.source, topic, steps)) return loop;
      if (steps > max_steps) return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace twinlog::mirror
