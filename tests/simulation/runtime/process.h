#pragma once

#include <optional>

#include "common/io/event.h"
#include "common/io/loop.h"

namespace twinlog::simulation {

// A machine. It must outlive its processes and connections.
struct Host {
  std::string name;
  bool is_frozen = false;  // Its processes stand still, while its kernel still accepts connections and data.
  bool is_off = false;     // Nothing reaches it or leaves it.
};

// One event loop on a host: a broker, a flow of a worker, or a command.
// Declare it after the objects that its tasks use, or else kill() it before those go.
class Process {
 public:
  explicit Process(Host& host);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // The one whose step this is, if any.
  static Process* current();

  [[nodiscard]] Host& host() const { return *host_; }
  [[nodiscard]] io::Loop& loop() { return loop_; }
  // Starts the task, and stops the loop after it.
  void run_to_end(Task<> task);
  // Destroys its tasks where they are suspended. REQUIRES: it is not the current one.
  void kill();

  // False once it has been killed, or its loop stopped. An exception that escapes a task fails the
  // simulation.
  [[nodiscard]] bool is_running() const { return is_running_; }
  // For a task of another process.
  Task<> wait_for_end();

  // It is called from a timer, so it may destroy the process.
  void after_stop(std::function<void()> action) { after_stop_ = std::move(action); }

  // The rest is for the scheduler and the loop.
  void step();
  void request_stop() { is_stopping_ = true; }
  [[nodiscard]] bool is_stopping() const { return is_stopping_; }
  // The one whose loop is being constructed. Throws for a loop that belongs to none.
  static Process& under_construction();

 private:
  Process* announce();

  Host* host_;
  Process* self_ = announce();
  io::Loop loop_;
  bool is_running_ = true;
  bool is_stopping_ = false;

  std::function<void()> after_stop_;
  std::shared_ptr<bool> lifetime_ = std::make_shared<bool>();
  io::Event ended_;
};

}  // namespace twinlog::simulation
