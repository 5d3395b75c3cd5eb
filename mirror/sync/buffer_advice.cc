#include "mirror/sync/buffer_advice.h"

#include "common/client/topics.h"
#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

constexpr Duration distant{10};
constexpr double ample_megabytes_a_second = 50;
constexpr std::int64_t kafka_default_bytes = 102'400;

// A busy broker responds slowly too, but seldom every time.
Task<Duration> measure_round_trip(client::Cluster& site) {
  constexpr int most_probes = 8;
  const auto connection = co_await site.any_broker();
  for (int probe = 0; probe < most_probes && connection->round_trip() >= distant; ++probe)
    co_await site.describe_brokers();
  co_return connection->round_trip();
}

}  // namespace

Task<std::optional<std::string>> advise_on_buffers(const FlowSettings& flow, client::Cluster& site,
                                                   SiteRole role) {
  if (role == SiteRole::source && flow.read_ahead_connections > 0) co_return std::nullopt;
  const Duration round_trip = co_await measure_round_trip(site);
  if (round_trip < distant || site.brokers().empty()) co_return std::nullopt;

  const auto connection = co_await site.any_broker();
  if (connection->has_feature(protocol::engine_feature))
    co_return std::nullopt;  // It leaves its buffers to the system.

  const std::string key =
      role == SiteRole::source ? "socket.send.buffer.bytes" : "socket.receive.buffer.bytes";
  const BrokerId broker = site.brokers().begin()->first;
  client::TopicConfigs settings = co_await client::describe_broker(site, broker);
  const auto stated = properties::parse_integer(settings[key].value.value_or(""));
  const std::int64_t bytes = stated.value_or(kafka_default_bytes);
  const double rate = static_cast<double>(bytes) / static_cast<double>(round_trip.count()) / 1000;
  if (bytes < 0 || rate >= ample_megabytes_a_second) co_return std::nullopt;
  const std::string finding =
      stated ? fmt::format("broker {} has {}={}, which", broker.value, key, bytes)
             : fmt::format("its brokers do not show {}; Kafka's default of {}", key, bytes);
  co_return fmt::format(
      "site {} is {} ms away, and {} caps each connection at about {:.1f} MB/s; set it to -1 on that site's "
      "brokers, so that the system sizes the buffer{}",
      site.alias(), round_trip.count(), finding, rate,
      role == SiteRole::target ? ", or run the workers near that site" : "");
}

}  // namespace twinlog::mirror
