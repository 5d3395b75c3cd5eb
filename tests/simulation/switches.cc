#include "tests/simulation/switches.h"

#include "common/client/transactions.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/deletions.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/forced_failback.h"
#include "tests/simulation/gateway_reader.h"
#include "tests/simulation/progress_checks.h"
#include "tests/simulation/source_loss.h"
#include "tests/simulation/switch_checks.h"
#include "tests/simulation/switch_commands.h"
#include "tests/simulation/table_checks.h"
#include "tests/simulation/target_loss.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

using mirror::Operation;
using Phases = std::map<std::string, mirror::Phase>;

const std::string later_topic = "later";

std::string live_site(mirror::Phase phase) { return live_side(phase) == mirror::Side::source ? "A" : "B"; }

SwitchCommand choose_command(World& world, const Phases& phases) {
  SwitchCommand command{.options = quick_switch};
  mirror::SwitchOptions& options = command.options;
  const std::string& topic = dice().pick(world.scenario.topics).name;
  const bool is_on_b = dice().percent(15) ? dice().percent(50) : live_site(phases.at(topic)) == "B";
  command.operation = !is_on_b ? Operation::failover
                               : dice().one_of({Operation::failback, Operation::failback, Operation::failback,
                                                Operation::reverse, Operation::reverse, Operation::undo});
  if (dice().percent(world.gateways.empty() || is_on_b ? 10 : 25)) command.operation = Operation::replay;
  options.force = command.operation == Operation::failover && dice().percent(50);
  if (!world.gateways.empty()) return command;
  options.fences = dice().percent(70);
  if (dice().percent(35)) options.choice.topics = {{topic}, {}};
  if (dice().percent(15)) options.choice.groups = {{dice().pick(group_names)}, {}};
  if (dice().percent(15)) options.rescue = mirror::RescueMode::append;
  if (dice().percent(15)) command.prompt = dice().between(Duration{1}, Duration{15'000});
  if (options.choice.groups != mirror::Choice{}.groups)
    world.may_be_ahead |= std::exchange(world.has_left_groups, true);
  options.ahead = world.ahead();
  if (topic == brief_topic && !world.has_deleted_topic && dice().percent(30)) {
    command.operation = is_on_b && dice().percent(80) ? Operation::retire : Operation::dismiss;
    options = {.choice = {.topics = {{topic}, {}}}};
    if (command.operation == Operation::dismiss) give_up_records(world.model, topic);
  }
  return command;
}

Task<> disturb_command(Process& process) {
  const Duration longest{dice().one_of({300, 3000, 8000})};
  co_await io::sleep_for(dice().between(Duration{1}, longest));
  Host& host = process.host();
  if (dice().percent(50)) {
    note("{} is killed", host.name);
    process.kill();
    co_return;
  }
  note("{} is frozen", host.name);
  host.is_frozen = true;
  co_await io::sleep_for(dice().between(Duration{1}, Duration{25'000}));
  note("{} is back", host.name);
  host.is_frozen = false;
}

Task<> try_command(Host& host, std::string name, std::function<Task<>()> steps) {
  std::function<Task<>(Process&)> disturb;
  if (dice().percent(35)) disturb = disturb_command;
  co_await run_command(host, std::move(name), steps, disturb);
  host.is_frozen = false;
}

Task<> give_commands(World& world, Host& host, Phases phases, int count) {
  for (; count > 0; --count) {
    const Duration longest{dice().one_of({10, 3000})};
    co_await io::sleep_for(dice().between(Duration{1}, longest));
    const SwitchCommand command = choose_command(world, phases);
    const std::function<Task<>()> steps = [&] { return carry_out(world, command); };
    co_await try_command(host, command.text(), steps);
  }
}

// With fewer open transactions, more planned switches get through.
Task<> abort_transactions(World& world, std::string site) {
  client::Cluster cluster{world.client_settings(site)};
  try {
    co_await client::init_transactions(cluster, "application", Duration{8000});
  } catch (const Error& failure) {
    note("a transaction on {} may stay open: {}", site, failure.what());
  }
}

Task<> run_applications(World& world, const Phases& phases) {
  std::map<std::string, std::set<std::string>> topics;  // By site.
  for (const TopicPlan& topic : world.scenario.topics) {
    const std::string site = live_site(phases.at(topic.name));
    co_await provide_topic(world, site, topic);
    topics[site].insert(topic.name);
  }
  {
    std::list<Applications> applications;
    for (const auto& [site, names] : topics) {
      note("applications run on {}, with {}", site, fmt::join(names, ", "));
      applications.emplace_back(world, site, names);
    }
    co_await io::sleep_for(dice().between(Duration{1000}, Duration{5000}));
  }
  for (const auto& [site, names] : topics) {
    if (dice().percent(80)) co_await abort_transactions(world, site);
  }
}

// What a copy holds before its link first starts is the target's own history, and no stray write.
bool has_copies(const World& world, const TopicPlan& topic) {
  for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
    const LogName copy{"B", {world.scenario.copy_name("A", topic.name), partition}};
    const std::vector<Entry>& history = world.model.logs.at(copy).history;
    if (history.empty() || history.back().seen < world.workers_started) return false;
  }
  return true;
}

// MirrorMaker 2 stores no topic id with a position, so only a link that has started can tell a new topic from
// the old.
bool may_delete_brief_topic(const World& world) {
  return !world.scenario.has_takeover || has_copies(world, {brief_topic});
}

// A stray write to the copy of a compacted topic stays a difference, so there is none.
std::optional<std::pair<std::string, std::string>> choose_forgotten_producer(World& world) {
  const TopicPlan& topic = dice().pick(world.scenario.topics);
  const std::string site = topic.cleanup == Cleanup::keep && dice().percent(30) ? "B" : "A";
  if (topic.name == brief_topic || !dice().percent(20)) return std::nullopt;
  if (site == "B" && !has_copies(world, topic)) return std::nullopt;
  note("a producer of {} is forgotten on {}", topic.name, site);
  world.has_strays_on_target |= site == "B";
  return std::pair{site, topic.name};
}

// A group's risk is about the topic if it has yet to read the copies of B's local one.
bool is_of_brief_topic(const mirror::Risk& risk) {
  return risk.name.find(brief_topic) != std::string::npos ||
         (risk.kind == "unread records not copied" &&
          risk.detail.find("B." + brief_topic + "-0, whose") != std::string::npos);
}

// Applications run on B until it is given up, and then on A, also while the flow is resumed.
Task<> lose_target(World& world, Phases phases) {
  if (dice().percent(70)) {
    const SwitchCommand reverse{Operation::reverse, quick_switch};
    const std::function<Task<>()> steps = [&] { return carry_out(world, reverse); };
    co_await run_command(world.operator_host, reverse.text(), steps);
    co_await await_phases(world, later_topic);
    co_await run_applications(world, phases);
  }
  std::vector<std::shared_ptr<void>> blocks = cut_target_off(world);
  if (dice().percent(70)) co_await run_applications(world, phases);
  co_await force_failback(world);
  for (auto& [topic, phase] : phases)
    phase = phase == mirror::Phase::retired ? phase : mirror::Phase::mirroring;
  co_await run_applications(world, phases);
  blocks.clear();
  if (dice().percent(15)) {
    SwitchCommand again{Operation::failover, quick_switch};
    again.options.force = world.may_be_ahead = true;
    co_return co_await insist_on(world, again);
  }
  const SwitchCommand resume{Operation::failback, quick_switch};
  const std::function<Task<>()> steps = [&] { return carry_out(world, resume); };
  std::vector<Task<>> at_once;
  at_once.push_back(run_applications(world, phases));
  at_once.push_back(try_command(world.operator_host, resume.text(), steps));
  co_await io::all_of(std::move(at_once));
  co_await insist_on(world, resume);
}

Task<> read_for_ever(GatewayReader& reader) {
  while (true) {
    co_await reader.poll();
    co_await io::sleep_for(dice().between(Duration{1}, Duration{2500}));
  }
}

// Until that many have been made, or twice as many tried.
Task<> switch_under_load(World& world, int switches) {
  const Applications applications{world, "A", {}, Applications::Kind::through_gateway};
  std::string live = "A";
  for (int tries = 2 * switches; tries > 0 && switches > 0; --tries) {
    const Phases phases = co_await await_phases(world, later_topic);
    const std::string now = live_site(phases.at(world.scenario.topics.front().name));
    if (std::exchange(live, now) != now) --switches;
    std::vector<std::shared_ptr<void>> blocks;
    if (live == "A" && dice().percent(20)) blocks = cut_workers_off(world, "A");
    co_await io::sleep_for(dice().between(Duration{1}, Duration{2000}));
    co_await give_commands(world, world.operator_host, phases, 1);
  }
}

Task<std::string> find_missed_by_clients(World& world, GatewayReader& running) {
  GatewayReader fresh{world, ""};
  const bool has_read_on = co_await running.poll();
  const bool has_read_afresh = co_await fresh.poll();
  co_return has_read_on&& has_read_afresh ? world.client_offsets.find_missed() : "a gateway's reader fails";
}

// The partitions for which `status` says that B has lost the commit of a transaction.
Task<std::set<std::string>> find_lost_commits(World& world) {
  std::set<std::string> names;
  if (!world.scenario.allows("B", Loss::tail)) co_return names;
  const auto statuses = co_await run_status(world);
  if (!statuses) co_return names;
  for (const mirror::Risk& risk : statuses->front().risks) {
    if (risk.detail.starts_with("B has lost the commit")) names.insert(risk.name);
  }
  co_return names;
}

Task<std::string> find_open_account(World& world) {
  const SwitchCommand replay{Operation::replay};
  const std::set<std::string> lost_commits = co_await find_lost_commits(world);
  std::string complaint = find_unaccounted(world.model, lost_commits);
  if (complaint.empty() && !has_source_lost(world.model))
    complaint = find_changed_key(world.model, world.scenario.copy_name("A", ""));
  if (complaint.empty()) complaint = world.groups.find_skipped();
  // Stray writes on B are rescued by a replay, once a worker has found them.
  if (!complaint.empty() && world.has_strays_on_target) co_await insist_on(world, replay);
  co_return complaint;
}

// No replay writes the keys that B alone had at a forced failback.
bool is_of_given_up_table(const World& world, const mirror::Risk& risk) {
  return !world.model.forced_failbacks.empty() && risk.detail.starts_with("B took") &&
         std::ranges::any_of(world.scenario.topics, [&](const TopicPlan& topic) {
           return topic.cleanup == Cleanup::compact && base_name(risk.name).starts_with(topic.name + '-');
         });
}

Task<std::string> find_risk_after_switches(World& world) {
  const auto report = co_await run_verify(world, Duration{20'000});
  if (!report) co_return "verify fails";
  const std::string undeleted = find_undeleted_key(world.model, world.scenario.copy_name("A", ""));
  const bool is_identical = verdict_on(*report) == mirror::Verdict::identical;
  // MirrorMaker 2 copies aborted records too, so one of those may explain its copy of such a key.
  if (is_identical && !undeleted.empty() && !world.scenario.has_takeover)
    co_return "verify says identical, but " + undeleted;
  const bool has_lost = has_source_lost(world.model);
  const std::set<std::string> lost_commits = co_await find_lost_commits(world);
  if (!is_identical && lost_commits.empty() && undeleted.empty() && !world.has_strays_on_target &&
      !has_lost && std::ranges::none_of(world.model.records, &Written::may_repeat) &&
      !has_late_copy(world.model))
    co_return "verify does not say identical";
  const auto statuses = co_await run_status(world);
  if (!statuses || statuses->size() != 1) co_return "status fails, or shows a reverse flow";
  const std::vector<mirror::Risk>& risks = statuses->front().risks;
  if (has_lost) {
    std::string concealed = find_concealed_loss(world, statuses->front(), is_identical);
    if (!concealed.empty()) co_return concealed;
  }
  // A failback deletes such keys, but for MirrorMaker 2's. A link that has fallen behind since then says so.
  if (!undeleted.empty() && !world.scenario.has_takeover &&
      std::ranges::count(risks, "source lost records", &mirror::Risk::kind) == 0 &&
      std::ranges::count(risks, "lost tombstones", &mirror::Risk::kind) == 0)
    co_return undeleted;
  // The model does not see a loss that takes only a marker.
  const bool may_have_lost =
      world.site("A").brokers.front().data_losses() > 0 && !world.site("A").is_cluster();
  for (const mirror::Risk& risk : risks) {
    const bool is_due =
        risk.kind == "verify failed" || (risk.kind == "lost tombstones" && !is_identical) ||
        risk.kind == "under-replicated" || (risk.kind == "group ahead" && world.may_be_ahead) ||
        (risk.kind == "source lost records" && may_have_lost) ||
        (risk.kind == "target lost records" && lost_commits.contains(risk.name) && !is_identical) ||
        (risk.kind == "unread rescued records" && is_of_given_up_table(world, risk)) ||
        (risk.kind == "foreign writes" && world.has_strays_on_target) ||
        (world.has_deleted_topic && is_of_brief_topic(risk));
    if (!is_due)
      co_return fmt::format("status has the risk `{}` for {}: {}", risk.kind, risk.name, risk.detail);
  }
  co_return "";
}

}  // namespace

void expect_switches(World& world, const TopicPlan& topic) {
  world.expect_copies(topic, "A", "B");
  world.expect_copies(topic, "B", "A");
  for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
    for (const std::string& name : {topic.name, world.scenario.copy_name("A", topic.name)})
      world.model.logs[{"B", {"rescued." + name, partition}}].is_rescue = true;
  }
}

Task<> switch_at_random(World& world, GatewayReader& reader) {
  for (const TopicPlan& topic : world.scenario.topics) expect_switches(world, topic);
  if (!world.gateways.empty()) {
    Process reading{world.application_host};
    reading.loop().spawn(read_for_ever(reader));
    const int switches = dice().one_of({3, 3, 6, 20});
    co_return co_await switch_under_load(world, switches);
  }
  for (int rounds = dice().between(2, 4); rounds > 0; --rounds) {
    Phases phases = co_await await_phases(world, later_topic);
    if (phases.contains(brief_topic) && phases.at(brief_topic) != mirror::Phase::retired &&
        !world.has_deleted_topic && may_delete_brief_topic(world) && dice().percent(35)) {
      co_await delete_brief_topic(world, live_site(phases.at(brief_topic)));
      phases = co_await await_phases(world, later_topic);
    }
    if (world.scenario.topics.back().name != later_topic && dice().percent(15))
      expect_switches(world, world.scenario.topics.emplace_back(TopicPlan{later_topic}));
    if (world.scenario.loses_target && live_site(phases.at(world.scenario.topics.front().name)) == "B" &&
        dice().percent(70)) {
      co_await lose_target(world, phases);
      continue;
    }
    std::vector<std::shared_ptr<void>> blocks;
    if (dice().percent(30)) blocks = cut_workers_off(world, "A");
    co_await run_applications(world, phases);
    if (world.scenario.allows("A", Loss::power) && dice().percent(40)) {
      co_await fail_over_from_lost_source(world);
      continue;
    }

    if (world.scenario.allows("B", Loss::tail) && dice().percent(40)) co_await lose_tail_on_target(world);

    std::optional<Applications> forgotten;
    if (const auto chosen = choose_forgotten_producer(world))
      forgotten.emplace(world, chosen->first, std::set{chosen->second}, Applications::Kind::forgotten);
    std::vector<Task<>> operators;
    operators.push_back(give_commands(world, world.operator_host, phases, 1));
    operators.push_back(
        give_commands(world, world.second_operator_host, phases, dice().one_of({0, 0, 1, 2})));
    co_await io::all_of(std::move(operators));
  }
  const Phases phases = co_await await_phases(world, later_topic);
  co_await run_applications(world, phases);
}

Task<> return_and_account(World& world, GatewayReader& reader) {
  SwitchCommand failback{Operation::failback, quick_switch};
  failback.options.ahead = world.ahead();
  co_await insist_on(world, failback);
  // This moves the groups that an earlier one has left out.
  if (world.has_left_groups) co_await insist_on(world, failback);
  const Phases phases = co_await await_phases(world, later_topic);
  for (const auto& [topic, phase] : phases) {
    if (phase != mirror::Phase::mirroring && phase != mirror::Phase::retired)
      fail("{} is {} after the failback", topic, name(phase));
  }
  if (world.gateways.empty()) co_await run_applications(world, phases);
  const SwitchCommand replay{Operation::replay};
  co_await insist_on(world, replay);
  const ValidationError account = [&world] { return find_open_account(world); };
  co_await await_no_complaint(account, Duration{3000});
  const ValidationError reports = [&world] { return find_risk_after_switches(world); };
  co_await await_no_complaint(reports, Duration{5000});
  if (world.gateways.empty()) co_return;
  const ValidationError clients = [&] { return find_missed_by_clients(world, reader); };
  co_await await_no_complaint(clients, Duration{5000});
}

}  // namespace twinlog::simulation
