#pragma once

// What a seed chooses before anything runs.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "mirror/config/key_path.h"
#include "tests/simulation/runtime/random.h"

namespace twinlog::simulation {

enum class Layout : std::uint8_t { one_way, fan_in, two_way };
// Of records, by a site: to retention, with the unsynced tails of its logs, by a restore from a backup, or
// with the tail of one partition, as in an unclean election.
enum class Loss : std::uint8_t { retention, power, restore, tail };
enum class Cleanup : std::uint8_t { keep, compact, expire };

struct TopicPlan {
  std::string name;
  std::int32_t partitions = 1;
  Cleanup cleanup{};
};

inline const std::string brief_topic = "brief";

struct SitePlan {
  std::string alias;
  int brokers = 1;  // One is a standalone node. More have a controller of their own.
};

struct Scenario {
  Layout layout{};
  std::vector<SitePlan> sites;
  std::vector<mirror::FlowName> flows;
  std::vector<TopicPlan> topics;
  int workers = 1;
  bool keeps_names = false;
  bool is_exactly_once = false;
  bool starts_at_latest = false;
  bool re_encodes = false;
  bool emits_heartbeats = false;
  bool has_logins = false;                        // Then each connection must log in again every few seconds.
  std::set<std::pair<std::string, Loss>> losses;  // That may happen, by site.
  bool has_switches = false;                      // Failovers and failbacks, in place of steady copying.
  bool has_takeover = false;                      // MirrorMaker 2 copies first.
  bool has_brief_topic = false;                   // It is deleted, restored or retired amid the switches.
  bool loses_target = false;                      // B is given up while it is live, and comes back.
  int gateways = 0;  // Through which applications then run, while the sites are switched.
  std::size_t flow_memory = 0;
  Duration request_timeout{};
  std::chrono::microseconds latency{};
  // A scripted test's own keys of the mirror's file. An empty value removes the key.
  std::map<std::string, std::string> keys;

  [[nodiscard]] bool allows(const std::string& site, Loss loss) const {
    return losses.contains({site, loss});
  }
  // Whether the first group commits leader epochs there. A restored site can give one out twice.
  [[nodiscard]] bool commits_epochs_on(const std::string& site) const {
    return site != "B" && layout != Layout::two_way && !has_switches && !allows(site, Loss::restore);
  }
  [[nodiscard]] std::string copy_name(const std::string& source, const std::string& topic) const {
    return keeps_names ? topic : source + '.' + topic;
  }
};

// Unless it may go `beyond` them, it keeps to the limits that docs/simulation.md lists.
Scenario choose_scenario(Random& random, bool beyond);
std::string describe(const Scenario& scenario);

}  // namespace twinlog::simulation
