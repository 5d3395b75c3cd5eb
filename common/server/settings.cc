#include "common/server/settings.h"

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::server {

void throw_first(const std::vector<Problem>& problems) {
  if (!problems.empty()) throw Error("{}: {}", problems.front().key, problems.front().message);
}

std::string key_prefix(const ListenerSettings& listener) {
  return "listener.name." + properties::lower_case(listener.name) + '.';
}

}  // namespace twinlog::server
