#include "tests/simulation/worker.h"

#include "mirror/worker/worker.h"
#include "tests/simulation/flow_runners.h"

namespace twinlog::simulation {

struct WorkerHost::Running {
  explicit Running(Host& host) : main(host) {}

  Task<> serve(const mirror::MirrorFile& file) {
    worker.emplace(file, statuses, std::function<void()>{});
    while (true) {
      co_await io::sleep_for(Duration{500});
      worker->follow_commands();
    }
  }

  mirror::StatusRegistry statuses;
  std::optional<mirror::Worker> worker;
  Process main;
};

WorkerHost::WorkerHost(std::string host_name, const mirror::MirrorFile& file)
    : host{std::move(host_name)}, file_(&file) {}

WorkerHost::~WorkerHost() = default;

void WorkerHost::start() {
  running_ = std::make_unique<Running>(host);
  running_->main.loop().spawn(running_->serve(*file_));
}

mirror::StatusRegistry& WorkerHost::statuses() { return running_->statuses; }

void WorkerHost::kill() {
  running_.reset();
  ended_ = steady_now();
}

Task<> WorkerHost::stop() {
  running_->main.kill();
  co_await stop_flows(host);
  kill();
}

}  // namespace twinlog::simulation
