#include "console/health.h"

namespace twinlog::console {

std::string health_faults(const io::LoopDelay& silence) {
  if (silence.length < longest_healthy_silence) return {};
  return fmt::format("the event loop of {} has been stuck for {} s\n", silence.loop,
                     silence.length.count() / 1000);
}

std::string readiness_faults(const mirror::StatusRegistry::Flows& flows, Instant now) {
  std::string faults;
  for (const auto& [sites, published] : flows) {
    const auto& [source, target] = sites;
    if (!published.is_running) {
      faults += fmt::format("{0}->{1} has not loaded its state from {1}\n", source, target);
    } else if (now - published.target_heard >= longest_healthy_silence) {
      faults += fmt::format("{0}->{1} gets no response from {1}\n", source, target);
    }
  }
  return faults;
}

std::string gateway_faults(const mirror::StatusRegistry::Gateways& gateways) {
  std::string faults;
  for (const auto& [sites, published] : gateways) {
    if (!published.is_serving)
      faults += fmt::format("the gateway of {}->{} serves no clients: {}\n", sites.first, sites.second,
                            published.report.failure);
  }
  return faults;
}

}  // namespace twinlog::console
