#include "mirror/worker/flow_thread.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/watchdog.h"
#include "mirror/worker/flow_session.h"

namespace twinlog::mirror {

class FlowThread::State {
 public:
  State(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses);
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  bool try_update(const FlowSettings& settings);
  void request_stop();

 private:
  void run();
  void run_session();
  void post_not_running();

  std::size_t memory_budget_;
  StatusRegistry* statuses_;
  // These two are used on the flow's thread alone.
  std::unique_ptr<FlowSession> session_;
  std::string name_suffix_;

  std::mutex mutex_;  // Guards the next three.
  FlowSettings settings_;
  bool stopping_ = false;
  io::Loop* loop_ = nullptr;
  std::condition_variable stop_requested_;

  std::thread thread_;
};

FlowThread::FlowThread(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses)
    : state_(std::make_unique<State>(std::move(settings), memory_budget, statuses)) {}

FlowThread::~FlowThread() = default;
bool FlowThread::try_update(const FlowSettings& settings) { return state_->try_update(settings); }
void FlowThread::request_stop() { state_->request_stop(); }

FlowThread::State::State(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses)
    : memory_budget_(memory_budget), statuses_(&statuses), settings_(std::move(settings)) {
  post_not_running();
  thread_ = std::thread{[this] { run(); }};
}

FlowThread::State::~State() {
  request_stop();
  thread_.join();
  statuses_->remove(settings_.sites());
}

void FlowThread::State::post_not_running() {
  const std::scoped_lock lock{mutex_};
  if (!settings_.enabled) return;
  statuses_->publish(settings_.sites(),
                     [](PublishedFlow& published) { published = {.target_heard = published.target_heard}; });
}

bool FlowThread::State::try_update(const FlowSettings& settings) {
  const std::scoped_lock lock{mutex_};
  if (!applies_in_place(settings_, settings)) return false;
  if (std::exchange(settings_, settings) != settings && loop_ != nullptr) {
    loop_->post([this, settings] { session_->update(settings); });
  }
  return true;
}

void FlowThread::State::request_stop() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(stopping_, true)) return;
  if (loop_ != nullptr) loop_->post([this] { session_->request_stop(); });
  stop_requested_.notify_all();
}

void FlowThread::State::run() {
  constexpr Duration pause{500};
  while (true) {
    run_session();
    std::unique_lock lock{mutex_};
    if (stop_requested_.wait_for(lock, pause, [this] { return stopping_; })) return;
  }
}

void FlowThread::State::run_session() {
  io::Loop loop;
  std::string name;
  {
    const std::scoped_lock lock{mutex_};
    if (stopping_) return;
    name = settings_.name();
    loop_ = &loop;
    loop.spawn(io::feed_watchdog(name));
    loop.post([this, settings = settings_] {
      session_ = std::make_unique<FlowSession>(settings, memory_budget_, *statuses_, name_suffix_);
      session_->start();
    });
  }
  try {
    loop.run();
  } catch (const std::exception& failure) {
    // A new session recovers as after a crash, and other flows and embedded engines carry on meanwhile.
    log::error("{}: starts over after an unexpected failure: {}", name, failure.what());
  }
  {
    const std::scoped_lock lock{mutex_};
    loop_ = nullptr;
  }
  loop.abandon();
  session_.reset();
  post_not_running();
}

}  // namespace twinlog::mirror
