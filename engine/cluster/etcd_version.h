#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace twinlog::engine {

using EtcdVersion = std::array<int, 3>;

// From what `etcd --version` prints.
std::optional<EtcdVersion> parse_etcd_version(std::string_view text);
// Why `installed` must not run, on data that `last` wrote if there is any. With the cure.
std::optional<std::string> etcd_version_problem(std::optional<EtcdVersion> last, EtcdVersion installed);

}  // namespace twinlog::engine
