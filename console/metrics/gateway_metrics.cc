#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {

void write_gateway_metrics(std::ostream& out, const mirror::StatusBoard::Gateways& gateways) {
  using enum MetricType;
  using Post = mirror::GatewayPost;
  const auto write = [&](Family family, auto value_of) {
    for (const auto& [sites, post] : gateways)
      family.add({{"source", sites.first}, {"target", sites.second}}, value_of(post));
    family.write(out);
  };
  write({"twinlog_gateway_serving", Gauge, "0 while the gateway cannot serve clients."},
        [](const Post& post) { return post.is_serving; });
  write({"twinlog_gateway_era", Gauge, "The number of switches that it has followed."},
        [](const Post& post) { return post.report.era.value; });
  write({"twinlog_gateway_holding", Gauge, "1 while a switch holds its clients."},
        [](const Post& post) { return post.hold > mirror::HoldStage::announced; });
  write({"twinlog_gateway_connections", Gauge, "Of clients."},
        [](const Post& post) { return post.report.connections; });
  write({"twinlog_gateway_requests_total", Counter, "Requests of clients."},
        [](const Post& post) { return post.requests; });
  write({"twinlog_gateway_request_bytes_total", Counter, "Their bytes."},
        [](const Post& post) { return post.request_bytes; });
  write({"twinlog_gateway_response_bytes_total", Counter, "Bytes of the brokers' responses."},
        [](const Post& post) { return post.response_bytes; });
}

}  // namespace twinlog::console
