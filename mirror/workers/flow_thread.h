#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "mirror/config/settings.h"

namespace twinlog::io {
class Loop;
}

namespace twinlog::mirror {

class FlowSession;
class StatusBoard;

// Runs one flow on a thread and a loop of its own, one session after another, until it is destroyed.
class FlowThread {
 public:
  FlowThread(FlowSettings settings, std::size_t memory_budget, StatusBoard& board);
  // Stops the flow and waits for it.
  ~FlowThread();
  FlowThread(const FlowThread&) = delete;
  FlowThread& operator=(const FlowThread&) = delete;

  // Applies the settings while links run, or returns false if they need a new start.
  bool try_update(const FlowSettings& settings);
  // Begins to stop, so that several flows can do so at once.
  void request_stop();

 private:
  void run();
  void run_session();
  void post_not_running();

  std::size_t memory_budget_;
  StatusBoard* board_;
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

}  // namespace twinlog::mirror
