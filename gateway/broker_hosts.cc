#include "gateway/broker_hosts.h"

#include <charconv>

#include "common/config/values.h"
#include "mirror/config/gateway_settings.h"

namespace twinlog::gateway {

using mirror::broker_id_mark;

std::string host_of(BrokerId id, std::string pattern) {
  return pattern.replace(pattern.find(broker_id_mark), broker_id_mark.size(), std::to_string(id.value));
}

BrokerId broker_named(const std::string& host, const std::string& pattern) {
  const std::size_t position = pattern.find(broker_id_mark);
  if (position >= host.size()) return {};
  BrokerId id;
  std::from_chars(host.data() + position, host.data() + host.size(), id.value);
  return host_of(id, pattern) == properties::lower_case(host) ? id : BrokerId{};
}

}  // namespace twinlog::gateway
