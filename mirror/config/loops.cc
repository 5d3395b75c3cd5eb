#include "mirror/config/loops.h"

#include <algorithm>
#include <deque>
#include <map>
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

struct Copy {
  std::string topic;
  Path sites;
};

void follow(const std::vector<FlowPolicy>& routes, const std::string& back, const std::string& topic,
            std::size_t& steps, RouteFaults& faults) {
  std::map<std::string, Path> reached;
  for (std::deque<Copy> copies{{topic, {back}}}; !copies.empty(); copies.pop_front()) {
    steps += routes.size();
    for (const FlowPolicy& route : routes) {
      const Copy& copy = copies.front();
      const std::string& site = route.flow.target;
      if (route.flow.source != copy.sites.back() || route.policy.judge(copy.topic) != TopicVerdict::copied)
        continue;
      Copy next{route.policy.target_topic(copy.topic), copy.sites};
      next.sites.push_back(site);
      if (site == back) {
        const bool goes_straight_back = copy.sites.size() == 2 && next.topic == topic;
        if (!goes_straight_back && !faults.loop) faults.loop = Loop{topic, next.sites, next.topic == topic};
      } else if (const auto [first, is_new] = reached.try_emplace(site, next.sites); is_new) {
        copies.push_back(std::move(next));
      } else if (!faults.two_routes && std::ranges::count(copy.sites, site) == 0) {
        faults.two_routes = TwoRoutes{topic, first->second, next.sites};
      }
    }
  }
}

}  // namespace

RouteFaults find_route_faults(const std::vector<FlowPolicy>& routes) {
  RouteFaults faults;
  std::size_t steps = 0;
  for (const FlowPolicy& route : routes) {
    for (const std::string& topic : examples_of(route.policy.filter.include())) {
      follow(routes, route.flow.source, topic, steps, faults);
      if (steps > max_steps || (faults.loop && faults.two_routes)) return faults;
    }
  }
  return faults;
}

}  // namespace twinlog::mirror
