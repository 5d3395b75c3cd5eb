#pragma once

#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "common/io/loop.h"
#include "mirror/ops/status/chosen_flows.h"
#include "mirror/schemas/registry.h"

namespace twinlog::console {

// The clients of one piece of work. They are kept outside its task, which may be abandoned at any step.
struct Workspace {
  mirror::ChosenFlows chosen;
  std::optional<client::Cluster> site;
  std::optional<mirror::Registry> registry;
};

// A report as JSON, or the failure.
using PendingReport = std::shared_future<std::string>;

// The console's own event loop, on which all that talks to a site runs.
class AdminExecutor {
 public:
  static constexpr std::size_t most_at_once = 12;
  static constexpr Duration kept_while_idle{60'000};

  using Work = std::function<Task<report::Report>(Workspace&)>;

  AdminExecutor();
  ~AdminExecutor() { close(); }
  AdminExecutor(const AdminExecutor&) = delete;
  AdminExecutor& operator=(const AdminExecutor&) = delete;

  // Work that gives the same `key` one after the other gets the same workspace, unless the last failed or
  // was long ago. Throws Rejection if too much is under way.
  PendingReport start(Work work, std::shared_ptr<const void> key = {});
  // Abandons what is under way, whose results then fail, and refuses more.
  void close();

 private:
  struct AdminRequest {
    Work work;
    std::shared_ptr<const void> key;
    std::promise<std::string> result;
    std::unique_ptr<Workspace> workspace;
  };

  Task<> run(std::list<AdminRequest>::iterator admin_request);
  Task<> forget_when_idle();

  io::Loop loop_;
  std::mutex mutex_;  // Guards the next two.
  std::list<AdminRequest> requests_;
  bool is_closed_ = false;
  // These three are used on the loop alone.
  std::unique_ptr<Workspace> kept_;
  std::shared_ptr<const void> kept_key_;
  Instant kept_since_;
  std::thread thread_;
};

// Waits for it. Throws Rejection with the status that fits a failure, or if it takes too long.
std::string await(const PendingReport& result, Duration limit = Duration{60'000});
inline bool is_ready(const PendingReport& result) {
  return result.wait_for(Duration{0}) == std::future_status::ready;
}

}  // namespace twinlog::console
