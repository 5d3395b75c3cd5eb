#include "mirror/ops/drill/sandbox_drill.h"

#include <algorithm>
#include <list>

#include "common/base/log.h"
#include "common/io/mutex.h"
#include "common/io/scope.h"
#include "mirror/config/mirror_file.h"
#include "mirror/ops/drill/load.h"
#include "mirror/ops/drill/sandbox.h"
#include "mirror/ops/drill/sandbox_file.h"

namespace twinlog::mirror {
namespace {

using Action = DrillStep::Action;
using Site = Accounts::Site;
using report::count_of;

constexpr Duration timeout{60'000};
constexpr std::string_view rescued_prefix = "rescued.";

class SandboxDrill {
 public:
  SandboxDrill(const DrillPlan& plan, const FlowLoader& real, FlowName flow, DrillOutcome& outcome,
               Interruption is_interrupted)
      : plan_(&plan),
        flow_(std::move(flow)),
        outcome_(&outcome),
        is_interrupted_(std::move(is_interrupted)),
        sandbox_(real, flow_.source, is_interrupted_),
        out_(sandbox_.file().load(flow_)),
        back_(sandbox_.file().load_reverse_flow(out_)),
        accounts_(plan.load.groups) {}

  Sandbox& sandbox() { return sandbox_; }

  Task<> run() {
    for (const std::string& key : sandbox_.keys_left_out()) {
      outcome_->checks.push_back({key, CheckResult::not_rehearsed,
                                  "its value comes from a provider, so the sandbox has the default"});
    }
    co_await start();
    for (const DrillStep& step : plan_->steps) {
      outcome_->note(step.text);
      try {
        co_await take(step);
      } catch (const Error& failure) {
        throw Error("{}:{}: {}: {}", plan_->path, step.line, step.text, failure.what());
      }
    }
    co_await check_final_state();
  }

 private:
  [[nodiscard]] const std::string& alias(Site site) const {
    return site == Site::primary ? flow_.source : flow_.target;
  }

  // Consumers read a topic under its own name and under its copy's.
  [[nodiscard]] std::vector<std::string> names_on(Site site) const {
    std::set<std::string> names;
    for (const std::string& topic : plan_->load.topics)
      names.insert({topic, TopicPolicy{(site == Site::primary ? back_ : out_).topics}.target_topic(topic)});
    return {names.begin(), names.end()};
  }

  Task<> start() {
    outcome_->note("starting the sites, the workers and the load");
    co_await start_all(true);
    for (const Site site : {Site::primary, Site::standby}) {
      std::vector<std::string> names = names_on(site);
      for (const std::string& topic : plan_->load.topics)
        names.push_back(std::string{rescued_prefix} + topic);
      auditors_.emplace_back(sandbox_.direct(alias(site)), names, "",
                             [this, site](const std::string& topic, Accounts::RecordId id) {
                               topic.starts_with(rescued_prefix) ? accounts_.rescued(id)
                                                                 : accounts_.stored(id, site);
                             });
    }
    tasks_.spawn(audit_for_ever());
    co_await start_applications();
    const std::function<bool()> is_mirrored = [this] { return accounts_.balance(Site::standby).kept > 0; };
    const bool has_begun = co_await wait_for(is_mirrored, timeout, is_interrupted_);
    if (!has_begun) throw Error("no record reached {}; see the workers' logs, with --keep", flow_.target);
    outcome_->measured = {0, Duration{0}, 0, Duration{0}};
  }

  Task<> start_all(bool with_source) {
    for (const std::string& site : sandbox_.file().topology().sites) {
      if (with_source || site != flow_.source) co_await sandbox_.start_broker(site);
    }
    for (std::int64_t number = 1; number <= plan_->workers; ++number) sandbox_.start_worker(number);
  }

  Task<> audit(Site site) {
    const auto turn = co_await auditing_.lock();
    co_await std::next(auditors_.begin(), static_cast<int>(site))->poll();
  }

  Task<> audit_for_ever() {
    constexpr Duration interval{100};
    while (true) {
      for (const Site site : {Site::primary, Site::standby}) {
        try {
          if (sandbox_.is_up(alias(site))) co_await audit(site);
        } catch (const Error& failure) {
          log::debug("drill: {}", failure.what());
        }
      }
      outcome_->lag.push_back({outcome_->elapsed(), accounts_.without_second_copy()});
      co_await io::sleep_for(interval);
    }
  }

  Task<> stop_applications() {
    if (!std::exchange(has_applications_, false)) co_return;
    if (!down_since_) down_since_ = steady_now();
    co_await applications_.back().stop();
  }

  // Those of a gateway move by themselves.
  Task<> stop_to_move() {
    if (!plan_->load.uses_gateway) co_await stop_applications();
  }

  // Returns when they work.
  Task<> start_applications() {
    co_await stop_to_move();
    const bool is_new = !std::exchange(has_applications_, true);
    if (is_new) {
      const client::SiteSettings site =
          plan_->load.uses_gateway ? sandbox_.start_gateway(flow_) : sandbox_.direct(alias(in_use_));
      applications_.emplace_back(plan_->load, site, names_on(in_use_), accounts_).start();
    }
    Applications& started = applications_.back();
    started.watch_again();
    const std::function<bool()> works = [&] { return started.working_since().has_value(); };
    co_await wait_for(works, timeout, is_interrupted_);
    const std::optional<Instant> since = started.working_since();
    if (!since) throw Error("the load did not start on {}; see the logs, with --keep", alias(in_use_));
    const std::optional<Instant> down_since = std::exchange(down_since_, std::nullopt);
    if (is_new && !down_since) co_return;
    const Duration outage = is_new ? std::chrono::ceil<Duration>(*since - down_since.value_or(*since))
                                   : started.take_longest_pause();
    outcome_->measured.time_to_recover =
        std::max<std::optional<Duration>>(outcome_->measured.time_to_recover, outage);
    outcome_->note(fmt::format("the load works on {}, after {}{} s", alias(in_use_),
                               is_new ? "" : "a pause of ", report::Cell{outage}.text()));
  }

  Task<> command(std::string name, Site from, bool is_forced) {
    const Site to = from == Site::primary ? Site::standby : Site::primary;
    std::vector<std::string> arguments{"--from=" + alias(from), "--to=" + alias(to), "--yes"};
    if (is_forced) arguments.emplace_back("--force");
    if (name != "reverse") arguments.insert(arguments.end(), {"--quiet-for=1s", "--timeout=60s"});
    co_await sandbox_.run(name, arguments);
  }

  Task<> fail_over(bool is_forced) {
    co_await stop_to_move();
    const std::vector<std::string> dismissal{"--from=" + flow_.source, "--dismiss", "--yes"};
    if (plan_->load.uses_gateway && !is_forced && outcome_->measured.records_lost > 0)
      co_await sandbox_.run("rescued", dismissal);
    const std::optional<Instant> down_since = down_since_;
    co_await command("failover", Site::primary, is_forced);
    const Instant writes_ended = down_since.value_or(steady_now());
    const Accounts::RecordId end = accounts_.end();
    in_use_ = Site::standby;
    co_await start_applications();
    co_await audit(Site::standby);
    const auto [records, span] = accounts_.fail_over(end, writes_ended);
    Objectives& measured = outcome_->measured;
    measured.records_lost = measured.records_lost.value_or(0) + records;
    measured.seconds_lost = std::max<std::optional<Duration>>(measured.seconds_lost, span);
    outcome_->note(fmt::format("{} did not reach {}", count_of(records, "record"), flow_.target));
  }

  Task<> take(const DrillStep& step) {
    const bool hits_the_load = step.site == alias(in_use_);
    switch (step.action) {
      case Action::run: {
        const std::function<bool()> never = [] { return false; };
        co_await wait_for(never, step.time, is_interrupted_);
        break;
      }
      case Action::kill_site:
      case Action::kill_broker:
        sandbox_.kill_broker(step.site);
        if (hits_the_load && !down_since_) down_since_ = steady_now();
        if (hits_the_load && step.action == Action::kill_site) co_await stop_to_move();
        break;
      case Action::start_site:
      case Action::start_broker:
        co_await sandbox_.start_broker(step.site);
        if (hits_the_load && down_since_) co_await start_applications();
        break;
      case Action::kill_worker: sandbox_.kill_worker(step.worker); break;
      case Action::start_worker: sandbox_.start_worker(step.worker); break;
      case Action::cut_link: sandbox_.wan().cut(); break;
      case Action::delay_link: sandbox_.wan().delay(step.time); break;
      case Action::heal_link: sandbox_.wan().heal(); break;
      case Action::failover:
      case Action::forced_failover: co_await fail_over(step.action == Action::forced_failover); break;
      case Action::reverse: co_await command("reverse", Site::standby, false); break;
      case Action::failback:
        co_await stop_to_move();
        co_await command("failback", Site::standby, false);
        in_use_ = Site::primary;
        co_await start_applications();
        break;
    }
  }

  // A source that was failed over and not back stays as the plan left it.
  Task<> check_final_state() {
    outcome_->note("healing, and accounting for every record");
    const bool is_primary = in_use_ == Site::primary;
    if (is_primary) sandbox_.wan().heal();
    co_await start_all(is_primary);
    if (down_since_) co_await start_applications();
    applications_.back().stop_writing();
    const std::function<Task<bool>()> has_caught_up = [&]() -> Task<bool> {
      co_await io::sleep_for(drill_tick * 10);
      const Accounts::Balance now = accounts_.balance(in_use_);
      co_return now.unread == 0 && now.vanished == 0 && (!is_primary || accounts_.without_second_copy() == 0);
    };
    co_await poll_until(has_caught_up, timeout, is_interrupted_);
    co_await stop_applications();

    const Accounts::Balance balance = accounts_.balance(in_use_);
    outcome_->measured.records_read_again = balance.read_again;
    outcome_->check(
        "every record is accounted for", balance.vanished == 0,
        fmt::format(
            "of {} acknowledged, {} are on {}, {} were rescued, {} wait for a failback, and {} are nowhere",
            balance.acknowledged, balance.kept, alias(in_use_), balance.rescued, balance.uncopied,
            balance.vanished));
    outcome_->check("no record is stored twice", balance.repeated == 0,
                    fmt::format("{} are", balance.repeated));
    outcome_->check("no group skips a record", balance.unread == 0,
                    count_of(balance.unread, "record") + " unread");
    if (!is_primary) co_return;
    outcome_->check("every record has a second copy", accounts_.without_second_copy() == 0,
                    fmt::format("{} have none", accounts_.without_second_copy()));
    const std::vector<std::string> no_arguments;
    try {
      const std::string summary = co_await sandbox_.run("verify", no_arguments);
      outcome_->check("the sites are identical", true, summary);
    } catch (const Error& failure) {
      outcome_->check("the sites are identical", false, failure.what());
    }
  }

  const DrillPlan* plan_;
  FlowName flow_;
  DrillOutcome* outcome_;
  Interruption is_interrupted_;
  Sandbox sandbox_;
  FlowSettings out_;
  FlowSettings back_;
  Accounts accounts_;
  std::list<LoadReader> auditors_;  // By site.
  io::Mutex auditing_;
  std::list<Applications> applications_;  // Only the last may be running.
  bool has_applications_ = false;
  Site in_use_ = Site::primary;
  std::optional<Instant> down_since_;
  io::Scope tasks_;
};

}  // namespace

void check_sandbox_plan(const DrillPlan& plan, const FlowLoader& real, const FlowName& flow) {
  const std::vector<std::string>& sites = real.topology().sites;
  if (sites.size() > Sandbox::most_sites)
    throw Error("{} has {} sites, and a sandbox runs at most {}", real.path(), sites.size(),
                Sandbox::most_sites);
  std::map<std::string, Address> nowhere;
  for (const std::string& site : sites) nowhere[site] = {"127.0.0.1", 1};
  const std::string text = make_sandbox_file(real, nowhere).text;
  const FlowSettings settings = FlowLoader{real.path(), text}.load(flow);
  if (plan.load.uses_gateway) {
    for (const Problem& problem :
         parse_mirror_file(text + gateway_keys(flow, {"127.0.0.1", 1}), {}).problems) {
      if (problem.key.ends_with("gateway.listeners"))
        throw Error("{}:{}: a gateway for {} {}", plan.path, plan.load.line, settings.name(),
                    problem.message);
    }
  }
  for (const std::string& topic : plan.load.topics) {
    if (TopicPolicy{settings.topics}.covers(topic) && !topic.starts_with(rescued_prefix)) continue;
    throw Error("{}:{}: {} does not copy the topic {}; give `load` some `topics` that it does", plan.path,
                std::max(plan.load.line, 1), settings.name(), topic);
  }
  for (const DrillStep& step : plan.steps) {
    if (!step.site.empty() && std::ranges::count(sites, step.site) == 0)
      throw Error("{}:{}: {} has no site {:?}, only {}", plan.path, step.line, real.path(), step.site,
                  report::some_of(sites));
  }
}

Task<> run_sandbox_drill(const DrillPlan& plan, const FlowLoader& real, FlowName flow, bool keeps_directory,
                         DrillOutcome& outcome, Interruption is_interrupted) {
  SandboxDrill drill{plan, real, std::move(flow), outcome, std::move(is_interrupted)};
  if (keeps_directory) outcome.note("logs and data are in " + drill.sandbox().keep().string());
  try {
    co_await drill.run();
  } catch (const Error& failure) {
    outcome.measured = {};
    outcome.check("the drill runs to its end", false, failure.what());
  }
}

}  // namespace twinlog::mirror
