// In place of the workers' flow_runner.cc and instance_name.cc.

#include "tests/simulation/flow_runners.h"

#include <list>

#include "mirror/worker/flow_runner.h"
#include "mirror/worker/flow_session.h"
#include "mirror/worker/instance_name.h"
#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {
namespace {

std::size_t flow_memory_limit = 0;

class SimulatedFlow;
std::list<SimulatedFlow*> simulated_flows;

class SimulatedFlow {
 public:
  SimulatedFlow(mirror::FlowSettings settings, std::size_t memory_budget, mirror::StatusRegistry& statuses)
      : settings_(std::move(settings)),
        memory_budget_(std::min(memory_budget, flow_memory_limit)),
        statuses_(&statuses) {
    simulated_flows.push_back(this);
    start_session();
  }
  ~SimulatedFlow() {
    end_session();
    simulated_flows.remove(this);
  }
  SimulatedFlow(const SimulatedFlow&) = delete;
  SimulatedFlow& operator=(const SimulatedFlow&) = delete;

  bool try_update(const mirror::FlowSettings& settings) {
    if (!applies_in_place(settings_, settings)) return false;
    if (std::exchange(settings_, settings) != settings && process_)
      process_->loop().post([this] { session_->update(settings_); });
    return true;
  }

  void request_stop() {
    if (std::exchange(is_stopping_, true) || !process_) return;
    process_->loop().post([this] { session_->request_stop(); });
  }

  [[nodiscard]] bool runs_on(const Host& host) const { return host_ == &host && process_; }
  [[nodiscard]] const Host& host() const { return *host_; }

 private:
  void start_session() {
    if (is_stopping_) return;
    process_.emplace(*host_);
    process_->loop().post([this] {
      session_ = std::make_unique<mirror::FlowSession>(settings_, memory_budget_, *statuses_, name_suffix_);
      session_->start();
    });
    process_->after_stop([this] {
      constexpr Duration pause{500};
      end_session();
      restart_ = scheduler().at(steady_now() + pause, [this] { start_session(); });
    });
  }

  void end_session() {
    scheduler().cancel(restart_);
    if (process_) process_->kill();
    session_.reset();
    process_.reset();
  }

  Host* host_ = &Process::current()->host();
  mirror::FlowSettings settings_;
  std::size_t memory_budget_;
  mirror::StatusRegistry* statuses_;
  std::string name_suffix_;
  bool is_stopping_ = false;
  Scheduler::Timer restart_;
  std::optional<Process> process_;
  std::unique_ptr<mirror::FlowSession> session_;
};

}  // namespace

void limit_flow_memory(std::size_t bytes) { flow_memory_limit = bytes; }

Task<> stop_flows(const Host& host) {
  const auto is_running = [&host](const SimulatedFlow* flow) { return flow->runs_on(host); };
  do {
    for (SimulatedFlow* flow : simulated_flows) {
      if (&flow->host() == &host) flow->request_stop();
    }
    co_await io::sleep_for(Duration{50});
  } while (std::ranges::any_of(simulated_flows, is_running));
}

}  // namespace twinlog::simulation

namespace twinlog::mirror {

class FlowRunner::State : public simulation::SimulatedFlow {
 public:
  using SimulatedFlow::SimulatedFlow;
};

FlowRunner::FlowRunner(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses)
    : state_(std::make_unique<State>(std::move(settings), memory_budget, statuses)) {}

FlowRunner::~FlowRunner() = default;
bool FlowRunner::try_update(const FlowSettings& settings) { return state_->try_update(settings); }
void FlowRunner::request_stop() { state_->request_stop(); }

// A host runs one worker at a time.
InstanceName::InstanceName(const std::string& /*purpose*/)
    : socket_(-1), text_(fmt::format("twinlog-{}-0", simulation::Process::current()->host().name)) {}

InstanceName::~InstanceName() = default;

}  // namespace twinlog::mirror
