#include "common/server/settings.h"

#include "common/base/error.h"
#include "common/properties/values.h"

namespace twinlog::server {

void throw_first(const std::vector<KeyProblem>& problems) {
  if (!problems.empty()) throw Error("{}: {}", problems.front().key, problems.front().reason);
}

std::string key_prefix(const ListenerSettings& listener) {
  return "listener.name." + properties::lower_case(listener.name) + '.';
}

}  // namespace twinlog::server
