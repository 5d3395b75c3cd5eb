#include "common/rdkafka/config.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::rdkafka {
namespace {

constexpr std::int64_t int_max = std::numeric_limits<std::int32_t>::max();

struct Tuning {
  const char* java;
  const char* native;
  std::int64_t lowest;
  std::int64_t highest;
};

constexpr std::array shared_tuning{
    Tuning{"send.buffer.bytes", "socket.send.buffer.bytes", 0, 100'000'000},
    Tuning{"receive.buffer.bytes", "socket.receive.buffer.bytes", 0, 100'000'000},
    Tuning{"connections.max.idle.ms", "connections.max.idle.ms", 0, int_max},
    Tuning{"reconnect.backoff.ms", "reconnect.backoff.ms", 0, 1'000},
    Tuning{"reconnect.backoff.max.ms", "reconnect.backoff.max.ms", 1'000, 3'600'000},
};
constexpr std::array consumer_tuning{
    Tuning{"fetch.min.bytes", "fetch.min.bytes", 1, 100'000'000},
    Tuning{"fetch.max.bytes", "fetch.max.bytes", 1'000'000, 1'000'000'000},
    Tuning{"fetch.max.wait.ms", "fetch.wait.max.ms", 0, 300'000},
    Tuning{"max.partition.fetch.bytes", "max.partition.fetch.bytes", 1, 1'000'000'000},
    Tuning{"retry.backoff.ms", "fetch.error.backoff.ms", 0, 300'000},
    Tuning{"session.timeout.ms", "session.timeout.ms", 1, 3'600'000},
    Tuning{"heartbeat.interval.ms", "heartbeat.interval.ms", 1, 3'600'000},
};
constexpr std::array producer_tuning{
    Tuning{"linger.ms", "linger.ms", 0, 5'000},
    Tuning{"batch.size", "batch.size", 1, int_max},
    Tuning{"retry.backoff.ms", "retry.backoff.ms", 1, 300'000},
};

void apply(std::span<const Tuning> table, const client::SiteSettings& site, Config& config) {
  for (const Tuning& tuning : table) {
    const auto found = site.properties.find(tuning.java);
    if (found == site.properties.end()) continue;
    const std::optional<std::int64_t> number = properties::parse_integer(found->second);
    if (!number) throw Error("site {}: {} must be a whole number", site.alias, tuning.java);
    config[tuning.native] = std::to_string(std::clamp(*number, tuning.lowest, tuning.highest));
  }
}

std::string milliseconds(Duration time) {
  return std::to_string(std::clamp<std::int64_t>(time.count(), 1'000, 300'000));
}

Config shared_config(const client::SiteSettings& site) {
  std::string servers;
  for (const Address& address : site.bootstrap) servers += (servers.empty() ? "" : ",") + to_string(address);
  Config config{
      {"bootstrap.servers", servers},
      {"client.id", site.client_id},
      {"allow.auto.create.topics", "false"},
      {"socket.connection.setup.timeout.ms", milliseconds(site.connect_timeout)},
      {"socket.timeout.ms", milliseconds(site.request_timeout)},
      {"socket.keepalive.enable", "true"},
      {"socket.nagle.disable", "true"},
      {"reconnect.backoff.max.ms", "1000"},
      {"receive.message.max.bytes", std::to_string(int_max)},
      // librdkafka learns of new partitions only by this refresh.
      {"topic.metadata.refresh.interval.ms", "3000"},
      {"metadata.max.age.ms", "900000"},
  };
  apply(shared_tuning, site, config);
  return config;
}

}  // namespace

Config consumer_config(const client::SiteSettings& site) {
  Config config = shared_config(site);
  config["enable.auto.commit"] = "false";
  config["enable.auto.offset.store"] = "false";
  config["check.crcs"] = "true";
  config["fetch.error.backoff.ms"] = "100";
  if (const auto rack = site.properties.find("client.rack"); rack != site.properties.end()) {
    config["client.rack"] = rack->second;
  }
  apply(consumer_tuning, site, config);
  return config;
}

Config producer_config(const client::SiteSettings& site) {
  Config config = shared_config(site);
  config["acks"] = "all";
  config["request.timeout.ms"] = milliseconds(site.request_timeout);
  config["message.max.bytes"] = "1000000000";
  // A record that timed out in the queue would be overtaken by the ones behind it.
  config["message.timeout.ms"] = "0";
  // Callers bound what they have in flight.
  config["queue.buffering.max.messages"] = "10000000";
  config["queue.buffering.max.kbytes"] = std::to_string(int_max);
  apply(producer_tuning, site, config);
  return config;
}

}  // namespace twinlog::rdkafka
