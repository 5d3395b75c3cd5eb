#include "tests/simulation/gateway_host.h"

#include "gateway/service.h"

namespace twinlog::simulation {

struct GatewayHost::Running {
  explicit Running(Host& host) : main(host) {}

  Task<> serve(mirror::GatewaySettings settings, mirror::FlowSettings flow) {
    service.emplace(main.loop(), std::move(settings), std::move(flow), statuses).start();
    co_return;
  }
  Task<> stop() {
    if (service) co_await io::error_of(service->stop());
  }

  mirror::StatusRegistry statuses;
  std::optional<gateway::Service> service;
  Process main;
};

GatewayHost::GatewayHost(std::string host_name, const mirror::MirrorFile& file)
    : host{std::move(host_name)},
      settings_(file.gateways.front()),
      flow_(&*std::ranges::find(file.flows, settings_.flow, &mirror::FlowSettings::name)) {
  settings_.listener.bound.host = settings_.listener.advertised.host = host.name;
}

GatewayHost::~GatewayHost() = default;

void GatewayHost::start() {
  running_ = std::make_unique<Running>(host);
  running_->main.loop().spawn(running_->serve(settings_, *flow_));
}

mirror::StatusRegistry& GatewayHost::statuses() { return running_->statuses; }

void GatewayHost::kill() { running_.reset(); }

Task<> GatewayHost::stop() {
  running_->main.run_to_end(running_->stop());
  co_await running_->main.wait_for_end();
  kill();
}

}  // namespace twinlog::simulation
