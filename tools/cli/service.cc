#include "tools/cli/service.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/io/watchdog.h"

namespace twinlog::cli {
namespace {

// Does nothing without a service manager.
void notify(const std::string& state) { sd_notify(0, state.c_str()); }

std::string reloading() {
  const auto now = std::chrono::floor<std::chrono::microseconds>(steady_now().time_since_epoch());
  return fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.count());
}

struct InService {
  InService(console::Console& served, const console::Console::Engines& engines) : console(served) {
    console.begin_service(engines);
  }
  ~InService() { console.end_service(); }
  InService(const InService&) = delete;
  InService& operator=(const InService&) = delete;

  console::Console& console;
};

}  // namespace

std::function<void()> Service::on_failure() {
  return [this] {
    has_failed_ = true;
    kill(getpid(), SIGTERM);
  };
}

int Service::run(console::Console& console, const Duties& duties) {
  constexpr Duration tick{500};
  const bool has_watchdog = sd_watchdog_enabled(0, nullptr) > 0;
  const InService in_service{console, duties.engines};
  // It waits for no site, so that an outage cannot fail the unit's start.
  notify("READY=1");
  std::string shown;
  for (int signal = 0; signal == 0 || signal == SIGHUP; signal = signals_.wait_for(tick)) {
    if (signal == SIGHUP) {
      notify(reloading());
      duties.reload();
      notify("READY=1");
    }
    std::string status = duties.look_after();
    const io::LoopDelay silence = io::longest_loop_delay();
    if (silence.length > 3 * io::watchdog_interval) {
      status = fmt::format("The event loop of {} is stuck", silence.loop);
    } else if (has_watchdog) {
      notify("WATCHDOG=1");
    }
    if (std::exchange(shown, status) != status) notify("STATUS=" + printable(status));
    log::summarise_repeats();
  }
  notify("STOPPING=1\nSTATUS=Stopping");
  log::info("the {} is stopping", duties.name);
  return has_failed_ ? 1 : 0;
}

}  // namespace twinlog::cli
