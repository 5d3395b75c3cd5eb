// What the commands on a mirror's file show and do. All of it is read from the sites, so any worker will do.

#include <algorithm>

#include "common/config/values.h"
#include "console/api/on_flows.h"
#include "mirror/ops/commands/holds.h"
#include "mirror/ops/verify/verify.h"

namespace twinlog::console {
namespace {

using report::Report;
using Type = Parameter::Type;

Task<Report> read_status(const Scope& scope, mirror::ChosenFlows& chosen) {
  if (chosen.flows.empty()) co_await open_flows(scope.file(), scope.sites, chosen);
  const auto count_reversed = [&chosen] {
    return std::ranges::count_if(
        chosen.flows, [](const mirror::FlowContext& flow) { return flow.state().commands().is_reversed; });
  };
  const auto reversed = count_reversed();
  Report output = co_await status_of(chosen, scope.choice, scope.file());
  // The next call must then open other flows.
  if (!chosen.failures.empty() || count_reversed() != reversed) chosen = {};
  output.facts.emplace_back("time_ms", epoch_ms(wall_now()));
  co_return output;
}

Task<Report> read_committed_offsets(const Scope& scope, mirror::ChosenFlows& chosen) {
  co_await open_flows(scope.file(), scope.sites, chosen);
  co_return co_await committed_offsets_of(chosen, scope.choice, scope.file());
}

Task<Report> set_paused(const Scope& scope, mirror::ChosenFlows& chosen, bool pauses, mirror::Operator who) {
  mirror::FlowContext& flow = chosen.flows.emplace_back(load_flow_or_reverse(scope.file(), scope.sites));
  co_return co_await mirror::set_paused(flow, scope.choice, pauses, who);
}

Task<Report> run_verify(const Scope& scope, mirror::ChosenFlows& chosen, mirror::VerifyRequest request) {
  co_await open_flows(scope.file(), scope.sites, chosen);
  const mirror::VerifyReport verified = co_await verify(chosen, scope.choice, request);
  Report output = report_of(verified);
  output.facts.insert(output.facts.end(), {{"state", "done"}, {"finished", wall_now()}});
  co_return output;
}

// However many are watching, the sites are asked once, and for at most a fifth of the time.
class SharedStatus {
 public:
  Response get(const Call& call) {
    constexpr Duration limit{15'000};
    if (!call.request.parameters.empty()) return on_flows(call, read_status);
    std::unique_lock lock{mutex_};
    const Instant now = steady_now();
    if (!result_.valid() || subject_ != call.config || (is_ready(result_) && now >= fresh_until_)) {
      result_ = call.executor.start(work(call, read_status), call.config);
      subject_ = call.config;
      asked_ = fresh_until_ = now;
    }
    const PendingReport result = result_;
    lock.unlock();
    Response response{await(result, limit)};
    lock.lock();
    if (fresh_until_ == asked_)
      fresh_until_ =
          asked_ + std::clamp<Instant::duration>((steady_now() - asked_) * 5, Duration{1000}, limit);
    return response;
  }

  void expire() {
    const std::scoped_lock lock{mutex_};
    fresh_until_ = {};
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const ConsoleConfig> subject_;
  PendingReport result_;
  Instant asked_;
  Instant fresh_until_;
};

// One at a time, since it may read both sites whole.
class Verification {
 public:
  Response start(const Call& call) {
    mirror::VerifyRequest request{.max_rate = call.number("max_rate", 1, INT64_MAX).value_or(0)};
    if (const std::string since = call.text("since"); !since.empty()) {
      const std::optional<Duration> age = properties::parse_duration(since);
      if (!age) throw Error("since takes an age, such as 15m, 2h or 7d");
      request.since = wall_now() - *age;
    }
    const std::scoped_lock lock{mutex_};
    if (result_.valid() && !is_ready(result_))
      throw Rejection(Status::conflict, "a verification is running; wait for its end");
    result_ = call.executor.start(work(call, run_verify, request));
    call.note("verify " + call.text("topics", "all topics"));
    return in_state("running", "Verifying.");
  }

  Response result() {
    const std::scoped_lock lock{mutex_};
    if (!result_.valid()) return in_state("none", "This worker has verified nothing since it started.");
    if (!is_ready(result_)) return in_state("running", "Verifying.");
    try {
      return {await(result_)};
    } catch (const Error& failure) {
      return in_state("failed", failure.what());
    }
  }

 private:
  static Response in_state(const char* state, std::string summary) {
    return {to_json(Report{.facts = {{"state", state}}, .summary = std::move(summary)})};
  }

  std::mutex mutex_;
  PendingReport result_;
};

Response show_problems(const Call& call) {
  report::Table table{"problems"};
  for (const auto& [key, message, severity, line] : call.config->problems)
    table.add({{"severity", to_string(severity)}, {"line", line}, {"key", key}, {"message", message}});
  return {to_json(Report{.tables = {std::move(table)}})};
}

}  // namespace

std::vector<Route> flow_routes() {
  const auto status = std::make_shared<SharedStatus>();
  const auto verification = std::make_shared<Verification>();
  const auto order = [status](bool pauses) {
    return [status, pauses](const Call& call) {
      const PendingReport result = call.executor.start(work(
          call, set_paused, pauses,
          mirror::Operator{call.caller ? call.caller->name : "nobody", call.request.peer + " (console)"}));
      call.note((pauses ? "pause " : "resume ") + call.text("topics", "all topics"));
      Response response{await(result)};
      status->expire();
      return response;
    };
  };
  return {
      {"GET",
       "/api/status",
       Access::status,
       "What `twinlog status --json` prints.",
       scope_and(),
       {"flows", "links", "groups", "risks", "drills", "gateways"},
       [status](const Call& call) { return status->get(call); }},
      {"GET",
       "/api/offsets",
       Access::status,
       "What `twinlog offsets --json` prints.",
       scope_and(),
       {"positions"},
       [](const Call& call) { return on_flows(call, read_committed_offsets); }},
      {"GET",
       "/api/check",
       Access::status,
       "The warnings of `twinlog check` about the file in force.",
       {},
       {"problems"},
       show_problems},
      {"POST",
       "/api/pause",
       Access::action,
       "Does what `twinlog pause` does.",
       scope_and(),
       {"topics"},
       order(true)},
      {"POST",
       "/api/resume",
       Access::action,
       "Does what `twinlog resume` does.",
       scope_and(),
       {"topics"},
       order(false)},
      {"POST",
       "/api/verify",
       Access::action,
       "Starts what `twinlog verify` does.",
       scope_and({{"since", "Only records up to this age, such as 15m."},
                  {"max_rate", "Read at most this many bytes a second.", Type::integer}}),
       {},
       [verification](const Call& call) { return verification->start(call); }},
      {"GET",
       "/api/verify",
       Access::status,
       "This worker's last verification. Its `state` is none, running, failed, or done with what `twinlog "
       "verify --json` prints.",
       {},
       {"links", "differences"},
       [verification](const Call& /*call*/) { return verification->result(); }},
  };
}

}  // namespace twinlog::console
