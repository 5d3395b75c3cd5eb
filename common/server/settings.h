#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/base/clock.h"
#include "common/config/problem.h"

namespace twinlog::server {

// Kafka's keys and their values.
using Properties = std::map<std::string, std::string>;

// Throws Error if there is any.
void throw_first(const std::vector<Problem>& problems);

// Java's system property for a JAAS file, taken here as a broker key.
inline constexpr const char* jaas_file_key = "java.security.auth.login.config";

struct ListenerSettings {
  std::string name;  // In upper case.
  Address bound;
  Address advertised;  // An empty host stands for this machine's name, and port 0 for the bound one.
  bool tls = false;
  bool sasl = false;
  bool of_controller = false;

  friend bool operator==(const ListenerSettings&, const ListenerSettings&) = default;
};

// "listener.name.<name>.", under which a security key applies to one listener alone.
std::string key_prefix(const ListenerSettings& listener);

// With Kafka's defaults, unless a comment says otherwise.
struct ConnectionLimits {
  std::int32_t max_request_bytes = 100 << 20;
  std::int64_t queued_request_bytes = std::int64_t{512} << 20;  // Negative for no limit, which is Kafka's.
  std::int32_t max_connections = std::numeric_limits<std::int32_t>::max();
  std::int32_t max_connections_per_ip = std::numeric_limits<std::int32_t>::max();
  Duration max_idle = std::chrono::minutes{10};  // Negative for no limit.
  Duration authentication_timeout{10'000};       // Kafka has none.
  Duration failed_authentication_delay{100};
  Duration max_session_time{0};  // Until a SASL client must log in again. Zero for no limit.
  std::int32_t max_sasl_request_bytes = 512 << 10;

  friend bool operator==(const ConnectionLimits&, const ConnectionLimits&) = default;
};

}  // namespace twinlog::server
