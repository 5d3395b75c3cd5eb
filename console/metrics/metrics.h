#pragma once

// Metrics in Prometheus's text format. docs/reference/metrics.md lists them.

#include <iosfwd>

#include "engine/stats.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::console {

void write_flow_metrics(std::ostream& out, const mirror::StatusRegistry::Flows& flows, Instant now,
                        Timestamp wall);
// `by_topic` gives one series for all of a topic's links.
void write_link_metrics(std::ostream& out, const mirror::StatusRegistry::Flows& flows, bool by_topic,
                        Instant now, Timestamp wall);
void write_gateway_metrics(std::ostream& out, const mirror::StatusRegistry::Gateways& gateways);
// By site.
void write_broker_metrics(std::ostream& out, const std::map<std::string, engine::Stats>& brokers);
// Of this process.
void write_process_metrics(std::ostream& out, const std::string& version, Timestamp started);

}  // namespace twinlog::console
