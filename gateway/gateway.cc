#include "gateway/gateway.h"

#include <thread>

#include "common/base/log.h"
#include "common/io/watchdog.h"
#include "gateway/service.h"

namespace twinlog::gateway {

class Gateways::Thread {
 public:
  Thread(const mirror::GatewaySettings& settings, const mirror::FlowSettings& flow,
         mirror::StatusRegistry& statuses, const std::function<void()>& on_failure)
      : name_(settings.flow + " gateway"), service_(loop_, settings, flow, statuses) {
    loop_.spawn(io::feed_watchdog(name_));
    loop_.post([this] { service_.start(); });
    thread_ = std::thread{[this, on_failure] { run(on_failure); }};
  }
  ~Thread() {
    loop_.spawn(stop());
    loop_.spawn(stop_anyway());
    thread_.join();
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  void update(const mirror::FlowSettings& flow) {
    loop_.post([this, flow] { service_.update(flow); });
  }

 private:
  void run(const std::function<void()>& on_failure) {
    try {
      loop_.run();
    } catch (const std::exception& failure) {
      log::error("{}: stops after an unexpected failure: {}", name_, failure.what());
      on_failure();
    }
    loop_.abandon();
  }

  Task<> stop() {
    const std::string meaning = name_ + ": cannot store that it has stopped, so the next switch waits for it";
    co_await mirror::try_once(meaning, mirror::as_job(service_.stop()));
    loop_.stop();
  }

  Task<> stop_anyway() {
    co_await io::sleep_for(Duration{3000});
    loop_.stop();
  }

  std::string name_;
  io::Loop loop_;
  Service service_;
  std::thread thread_;
};

Gateways::Gateways(const mirror::MirrorFile& file, mirror::StatusRegistry& statuses,
                   const std::function<void()>& on_failure)
    : settings_(file.gateways) {
  for (const mirror::GatewaySettings& settings : settings_) {
    const auto flow = std::ranges::find(file.flows, settings.flow, &mirror::FlowSettings::name);
    try {
      threads_[settings.flow] = std::make_unique<Thread>(settings, *flow, statuses, on_failure);
    } catch (const Error& failure) {
      throw Error("cannot start the gateway of {}: {}", settings.flow, failure.what());
    }
  }
}

Gateways::~Gateways() = default;

void Gateways::apply(const mirror::MirrorFile& file) {
  if (file.gateways != settings_)
    log::warning("gateways keep the settings that they started with; restart the process to change those");
  for (const mirror::FlowSettings& flow : file.flows) {
    if (threads_.contains(flow.name())) threads_.at(flow.name())->update(flow);
  }
}

}  // namespace twinlog::gateway
