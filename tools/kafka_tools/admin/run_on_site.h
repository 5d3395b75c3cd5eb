#pragma once

// How tools put questions to a site. A step is a coroutine whose first parameter is the Cluster.

#include <functional>
#include <optional>

#include "common/client/retry.h"
#include "common/client/topics.h"

namespace twinlog::mirror::admin {

// Throws unless the outcome is a success: a ErrorKind::kafka if it may pass, and otherwise an Error with the
// cure. `what` completes "cannot ...".
void throw_if_rejected(const client::ApiError& outcome, std::string_view what);
// That Error's text.
std::string failure_of(const client::ApiError& outcome, std::string_view what);

// Runs the step on a loop and connections of its own, once the site's brokers and controller are known.
void with_cluster(const client::SiteSettings& site, const std::function<Task<>(client::Cluster&)>& step);

// Both block until the step has its result. ask() retries it, so it must be safe to repeat.
template <class T, class... Parameters, class... Arguments>
T ask_once(const client::SiteSettings& site, Task<T> (*step)(client::Cluster&, Parameters...),
           const Arguments&... arguments) {
  std::optional<T> result;
  with_cluster(
      site, [&](client::Cluster& cluster) { return io::store_result(step(cluster, arguments...), result); });
  return std::move(*result);
}
template <class T, class... Parameters, class... Arguments>
T ask(const client::SiteSettings& site, Task<T> (*step)(client::Cluster&, Parameters...),
      const Arguments&... arguments) {
  std::optional<T> result;
  with_cluster(site, [&](client::Cluster& cluster) {
    return io::store_result(client::with_retries(step, cluster, arguments...), result);
  });
  return std::move(*result);
}

}  // namespace twinlog::mirror::admin
