#include "mirror/workers/flow_thread.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/pulse.h"
#include "mirror/workers/flow_session.h"

namespace twinlog::mirror {

FlowThread::FlowThread(FlowSettings settings, std::size_t memory_budget, StatusBoard& board)
    : memory_budget_(memory_budget), board_(&board), settings_(std::move(settings)) {
  post_not_running();
  thread_ = std::thread{[this] { run(); }};
}

FlowThread::~FlowThread() {
  request_stop();
  thread_.join();
  board_->remove(settings_.sites());
}

void FlowThread::post_not_running() {
  const std::scoped_lock lock{mutex_};
  if (!settings_.enabled) return;
  board_->post(settings_.sites(), [](FlowPost& post) { post = {.target_heard = post.target_heard}; });
}

bool FlowThread::try_update(const FlowSettings& settings) {
  const std::scoped_lock lock{mutex_};
  if (!applies_in_place(settings_, settings)) return false;
  if (std::exchange(settings_, settings) != settings && loop_ != nullptr) {
    loop_->post([this, settings] { session_->update(settings); });
  }
  return true;
}

void FlowThread::request_stop() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(stopping_, true)) return;
  if (loop_ != nullptr) loop_->post([this] { io::spawn(session_->stop()); });
  stop_requested_.notify_all();
}

void FlowThread::run() {
  constexpr Duration pause{500};
  while (true) {
    run_session();
    std::unique_lock lock{mutex_};
    if (stop_requested_.wait_for(lock, pause, [this] { return stopping_; })) return;
  }
}

void FlowThread::run_session() {
  io::Loop loop;
  std::string name;
  {
    const std::scoped_lock lock{mutex_};
    if (stopping_) return;
    name = settings_.name();
    loop_ = &loop;
    loop.spawn(io::keep_pulse(name));
    loop.post([this, settings = settings_] {
      session_ = std::make_unique<FlowSession>(settings, memory_budget_, *board_, name_suffix_);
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
