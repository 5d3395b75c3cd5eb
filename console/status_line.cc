#include "console/status_line.h"

#include <fmt/format.h>

#include "console/health.h"

namespace twinlog::console {
namespace {

std::string describe(const mirror::PublishedFlow& published, const std::string& target, Instant now) {
  if (!published.is_running || now - published.target_heard >= longest_healthy_silence)
    return "waiting for " + target;
  std::map<mirror::LinkState, int> counts;
  std::optional<std::int64_t> lag = 0;
  for (const mirror::LinkStatus& link : *published.links) {
    ++counts[link.state];
    lag = lag && link.lag && now < link.lag->good_until ? std::optional{*lag + link.lag->records}
                                                        : std::nullopt;
  }
  if (counts.empty()) return "no links";
  std::string text;
  for (const auto& [state, count] : counts) text += fmt::format("{} {}, ", count, name(state));
  return text + "lag " + (lag ? std::to_string(*lag) : "unknown");
}

}  // namespace

std::string status_line(const mirror::StatusRegistry::Flows& flows, Instant now) {
  std::vector<std::string> parts;
  for (const auto& [sites, published] : flows)
    parts.push_back(
        fmt::format("{}->{}: {}", sites.first, sites.second, describe(published, sites.second, now)));
  return parts.empty() ? "No flow is enabled" : fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace twinlog::console
