#pragma once

#include "common/client/cluster.h"
#include "mirror/config/flow_loader.h"
#include "mirror/ops/failover/switch_options.h"
#include "tests/simulation/gateway_checks.h"
#include "tests/simulation/gateway_host.h"
#include "tests/simulation/observer.h"
#include "tests/simulation/runtime/network.h"
#include "tests/simulation/runtime/scheduler.h"
#include "tests/simulation/worker.h"

namespace twinlog::simulation {

// Whether the operator has paused the first flow. None while a command may be changing that.
struct Pause {
  std::optional<bool> is_paused = false;
  Instant since;
};

// Everything in one run. Nothing is started yet.
struct World {
  explicit World(Scenario chosen);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  Site& site(const std::string& alias);
  // Null for a host that is no broker's.
  Site* site_of(const Host& host);
  [[nodiscard]] bool is_operator(const Host& host) const {
    return &host == &operator_host || &host == &second_operator_host;
  }
  // A worker's or a command's.
  [[nodiscard]] bool is_mirror(const Host& host) const;
  [[nodiscard]] client::SiteSettings client_settings(const std::string& alias) const;
  [[nodiscard]] bool is_gateway(const Host& host) const;
  [[nodiscard]] client::SiteSettings gateway_client_settings() const;
  void after_step(const Host& host);

  // Tells the model that applications may write to this topic on `source`, and that a flow copies it to
  // `target`.
  void expect_copies(const TopicPlan& topic, const std::string& source, const std::string& target);

  // A group that was left out runs on the other site all the same. One whose offsets A has lost is ahead on
  // B.
  [[nodiscard]] mirror::Ahead ahead() const {
    return has_left_groups || may_be_ahead || !scenario.losses.empty() ? mirror::Ahead::keep
                                                                       : mirror::Ahead::refuse;
  }

  // Returns after that time, or as soon as the faults heal.
  Task<> wait_while_faulty(Duration time);
  void heal();

  Scenario scenario;
  mirror::FlowLoader loader;
  mirror::MirrorFile file;
  Model model;
  GroupChecks groups{model};
  // When each group's offsets were last asked for, by the time at which the connection was made.
  std::map<std::pair<Instant, std::string>, Instant> offset_fetches;
  std::map<std::pair<Instant, std::int32_t>, Instant> gateway_commits;  // The same, by correlation id.
  Observer observer{model, groups};
  GatewayChecks client_offsets{model};
  Pause pause;

  // What switches have done.
  bool has_left_groups = false;
  bool has_strays_on_target = false;
  bool has_deleted_topic = false;
  // A group has read on B before an undo, or between two switches that left it out. Or a cut-off gateway has
  // sent a commit that may land after a switch.
  bool may_be_ahead = false;
  bool must_dismiss = false;  // A replay has said that the deleted copy held rescued records.

  bool is_faulty = false;
  io::Event healed;
  Instant last_late_arrival;  // Of the messages that faults have delayed.
  Instant workers_started;

  Network network;
  Host application_host{"application"};
  Host operator_host{"operator"};
  Host second_operator_host{"operator2"};
  std::list<Site> sites;
  std::list<WorkerHost> workers;
  std::list<GatewayHost> gateways;
  std::vector<std::shared_ptr<void>> lasting_faults;  // Those that never heal, since the sites can bear them.
  std::shared_ptr<void> commit_tap;
  std::shared_ptr<void> write_tap;
};

}  // namespace twinlog::simulation
