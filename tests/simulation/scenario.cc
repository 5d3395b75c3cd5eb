#include "tests/simulation/scenario.h"

#include <fmt/core.h>

#include <array>

namespace twinlog::simulation {
namespace {

void choose_sites(Scenario& scenario, Random& random) {
  scenario.layout = random.one_of({Layout::one_way, Layout::one_way, Layout::fan_in, Layout::two_way});
  scenario.sites = {{"A"}, {"B"}};
  scenario.flows = {{"A", "B"}};
  if (scenario.layout == Layout::two_way) scenario.flows.push_back({"B", "A"});
  if (scenario.layout == Layout::fan_in) {
    scenario.sites.push_back({"C"});
    scenario.flows.push_back({"C", "B"});
  }
  if (random.percent(40)) random.pick(scenario.sites).brokers = 3;
  scenario.keeps_names = scenario.layout == Layout::fan_in || random.percent(60);
}

void choose_topics(Scenario& scenario, Random& random) {
  for (const char* name : {"orders", "users"}) {
    TopicPlan topic{name, random.between(1, 2)};
    if (random.percent(25)) topic.cleanup = Cleanup::compact;
    if (scenario.allows("A", Loss::retention) && random.percent(50)) topic.cleanup = Cleanup::expire;
    scenario.topics.push_back(topic);
    if (random.percent(50)) break;
  }
}

void choose_losses(Scenario& scenario, Random& random, int count) {
  for (; count > 0; --count) {
    const Loss loss = random.one_of({Loss::retention, Loss::power, Loss::restore});
    const SitePlan& site = random.pick(scenario.sites);
    if (loss != Loss::retention && site.brokers == 1) {
      scenario.losses.emplace(site.alias, loss);
      continue;
    }
    for (const SitePlan& each : scenario.sites) scenario.losses.emplace(each.alias, Loss::retention);
  }
}

}  // namespace

Scenario choose_scenario(Random& random, bool beyond) {
  Scenario scenario;
  choose_sites(scenario, random);
  scenario.has_switches = scenario.layout == Layout::one_way && random.percent(75);
  if (!scenario.has_switches) {
    if (random.percent(40)) choose_losses(scenario, random, beyond ? random.between(1, 3) : 1);
    scenario.starts_at_latest = random.percent(15);
  }
  choose_topics(scenario, random);
  scenario.workers = random.between(1, 2);
  scenario.is_exactly_once = random.percent(35);
  scenario.re_encodes = random.percent(10);
  scenario.emits_heartbeats = random.percent(10);
  scenario.has_logins = random.percent(25);
  scenario.flow_memory = random.one_of<std::size_t>({16 << 10, 8 << 20});
  scenario.request_timeout = Duration{random.one_of({4000, 4000, 30'000})};
  scenario.latency = std::chrono::microseconds{random.one_of({300, 3000, 40'000})};
  if (scenario.has_switches && scenario.keeps_names && random.percent(35))
    scenario.gateways = random.between(1, 2);
  const bool is_plain = scenario.gateways == 0 && scenario.losses.empty() && !scenario.starts_at_latest;
  scenario.has_takeover = scenario.layout == Layout::one_way && is_plain && random.percent(30);
  scenario.has_brief_topic = scenario.has_switches && is_plain && random.percent(40);
  if (scenario.has_brief_topic) scenario.topics.push_back({brief_topic});
  const bool may_lose_source = scenario.has_switches && is_plain && !scenario.has_brief_topic &&
                               !scenario.has_takeover && scenario.sites.front().brokers == 1;
  if (may_lose_source && random.percent(beyond ? 100 : 35)) scenario.losses.emplace("A", Loss::power);
  if (beyond && scenario.has_switches && is_plain && !scenario.has_brief_topic && !scenario.has_takeover &&
      scenario.sites.back().brokers == 1)
    scenario.losses = {{"B", Loss::tail}};
  scenario.loses_target = scenario.has_switches && is_plain && scenario.losses.empty() && random.percent(25);
  return scenario;
}

std::string describe(const Scenario& scenario) {
  constexpr std::array layouts{"one way", "fan-in", "two-way"};

  constexpr std::array cleanups{"", " compacted", " expiring"};
  std::string text = layouts.at(static_cast<std::size_t>(scenario.layout));
  for (const SitePlan& site : scenario.sites) text += fmt::format(", {} x{}", site.alias, site.brokers);
  for (const TopicPlan& topic : scenario.topics) {
    text += fmt::format(", {} x{}{}", topic.name, topic.partitions,
                        cleanups.at(static_cast<std::size_t>(topic.cleanup)));
  }
  text += fmt::format(", workers x{}, timeout {} ms, latency {} us, memory {} KB", scenario.workers,
                      scenario.request_timeout.count(), scenario.latency.count(), scenario.flow_memory >> 10);
  for (const auto& [holds, words] : {std::pair{scenario.keeps_names, "unchanged names"},
                                     {scenario.is_exactly_once, "exactly-once"},
                                     {scenario.starts_at_latest, "latest"},
                                     {scenario.re_encodes, "re-encoding"},
                                     {scenario.emits_heartbeats, "heartbeats"},
                                     {scenario.has_logins, "logins"},
                                     {scenario.has_takeover, "takeover"},
                                     {scenario.loses_target, "B is given up"}}) {
    if (holds) text += fmt::format(", {}", words);
  }
  if (scenario.gateways > 0) text += fmt::format(", gateways x{}", scenario.gateways);
  constexpr std::array losses{"deletes records", "loses power", "is restored", "loses a tail"};
  for (const auto& [site, loss] : scenario.losses)
    text += fmt::format(", {} {}", site, losses.at(static_cast<std::size_t>(loss)));
  return text + (scenario.has_switches ? ", switches" : "");
}

}  // namespace twinlog::simulation
