#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {

void write_gateway_metrics(std::ostream& out, const mirror::StatusRegistry::Gateways& gateways) {
  using enum MetricType;
  using Published = mirror::PublishedGateway;
  const auto write = [&](Metric metric, auto value_of) {
    Family family{out, metric};
    for (const auto& [sites, published] : gateways)
      family.add({{"source", sites.first}, {"target", sites.second}}, value_of(published));
  };
  write({"twinlog_gateway_serving", gauge, "0 while the gateway cannot serve clients."},
        [](const Published& published) { return published.is_serving; });
  write({"twinlog_gateway_era", gauge, "The number of switches that it has followed."},
        [](const Published& published) { return published.report.era.value; });
  write({"twinlog_gateway_holding", gauge, "1 while a switch holds its clients."},
        [](const Published& published) { return published.hold > mirror::HoldStage::announced; });
  write({"twinlog_gateway_connections", gauge, "Of clients."},
        [](const Published& published) { return published.report.connections; });
  write({"twinlog_gateway_requests_total", counter, "Requests of clients."},
        [](const Published& published) { return published.requests; });
  write({"twinlog_gateway_request_bytes_total", counter, "Their bytes."},
        [](const Published& published) { return published.request_bytes; });
  write({"twinlog_gateway_response_bytes_total", counter, "Bytes of the brokers' responses."},
        [](const Published& published) { return published.response_bytes; });
}

}  // namespace twinlog::console
