#include "mirror/worker/flow_runner.h"

#include <future>

#include "common/base/log.h"
#include "common/io/shared_thread.h"
#include "common/io/watchdog.h"
#include "mirror/worker/flow_session.h"

namespace twinlog::mirror {

class FlowRunner::State {
 public:
  State(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses);
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  bool try_update(const FlowSettings& settings);
  void request_stop();

 private:
  void start_session();
  void end_session(const std::exception_ptr& failure);
  void publish_not_running();

  // These two are the owner's.
  FlowSettings wanted_;
  bool is_stop_requested_ = false;

  // All else is used on the flow's thread.
  std::shared_ptr<io::SharedThread> thread_;
  FlowSettings settings_;
  std::size_t memory_budget_;
  StatusRegistry* statuses_;
  std::string name_suffix_;
  bool is_stopping_ = false;
  std::unique_ptr<io::Loop> loop_;
  std::unique_ptr<FlowSession> session_;
  io::Loop::Timer restart_;
  std::promise<void> stopping_;
  std::future<void> stopped_ = stopping_.get_future();
};

FlowRunner::FlowRunner(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses)
    : state_(std::make_unique<State>(std::move(settings), memory_budget, statuses)) {}

FlowRunner::~FlowRunner() = default;
bool FlowRunner::try_update(const FlowSettings& settings) { return state_->try_update(settings); }
void FlowRunner::request_stop() { state_->request_stop(); }

FlowRunner::State::State(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses)
    : wanted_(std::move(settings)),
      thread_(io::SharedThread::take(!wanted_.enabled)),
      settings_(wanted_),
      memory_budget_(memory_budget),
      statuses_(&statuses) {
  publish_not_running();
  thread_->loop().post([this] { start_session(); });
}

FlowRunner::State::~State() {
  request_stop();
  stopped_.wait();
  statuses_->remove(wanted_.sites());
}

void FlowRunner::State::publish_not_running() {
  if (!settings_.enabled) return;
  statuses_->publish(settings_.sites(),
                     [](PublishedFlow& published) { published = {.target_heard = published.target_heard}; });
}

bool FlowRunner::State::try_update(const FlowSettings& settings) {
  if (!applies_in_place(wanted_, settings)) return false;
  if (std::exchange(wanted_, settings) == settings || is_stop_requested_) return true;
  thread_->loop().post([this, settings] {
    settings_ = settings;
    if (loop_) loop_->post([this] { session_->update(settings_); });
  });
  return true;
}

void FlowRunner::State::request_stop() {
  if (std::exchange(is_stop_requested_, true)) return;
  thread_->loop().post([this] {
    is_stopping_ = true;
    if (loop_) return loop_->post([this] { session_->request_stop(); });
    restart_.reset();
    std::exchange(stopping_, {}).set_value();
  });
}

void FlowRunner::State::start_session() {
  loop_ = std::make_unique<io::Loop>(thread_->loop(),
                                     [this](const std::exception_ptr& failure) { end_session(failure); });
  loop_->spawn(io::feed_watchdog(settings_.name()));
  loop_->post([this] {
    session_ = std::make_unique<FlowSession>(settings_, memory_budget_, *statuses_, name_suffix_);
    session_->start();
  });
}

void FlowRunner::State::end_session(const std::exception_ptr& failure) {
  constexpr Duration pause{500};
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& cause) {
    // A new session recovers as after a crash, and other flows and embedded engines carry on meanwhile.
    log::error("{}: starts over after an unexpected failure: {}", settings_.name(), cause.what());
  }
  loop_->abandon();
  session_.reset();
  loop_.reset();
  publish_not_running();
  if (is_stopping_) return std::exchange(stopping_, {}).set_value();
  restart_ = thread_->loop().call_at(steady_now() + pause, [this] { start_session(); });
}

}  // namespace twinlog::mirror
