#pragma once

// How tools put questions to a site. A step is a coroutine whose first parameter is the Cluster.

#include <functional>
#include <optional>

#include "common/client/topics.h"
#include "mirror/sync/jobs.h"

namespace twinlog::mirror::admin {

// Throws unless the outcome is a success: a Refusal if it may pass, and otherwise an Error with the cure.
// `what` completes "cannot ...".
void require(const client::Outcome& outcome, std::string_view what);
// That Error's text.
std::string failure_of(const client::Outcome& outcome, std::string_view what);

// Runs the step on a loop and connections of its own, once the site's brokers and controller are known.
void with_cluster(const client::SiteSettings& site, const std::function<Task<>(client::Cluster&)>& step);

template <class T>
Task<> keep(std::optional<T>& result, Task<T> task) {
  result.emplace(co_await std::move(task));
}

template <class T>
Task<T> until_answered(std::function<Task<T>()> step) {
  std::optional<T> result;
  const Job job = [&] { return as_job(keep(result, step())); };
  co_await with_retries(job);
  co_return std::move(*result);
}

// Repeats the step after faults that pass. REQUIRES: that is harmless.
template <class T, class... Parameters, class... Arguments>
Task<T> patiently(Task<T> (*step)(client::Cluster&, Parameters...), client::Cluster& cluster,
                  const Arguments&... arguments) {
  if constexpr (std::is_void_v<T>) {
    return with_retries([step, &cluster, &arguments...] { return as_job(step(cluster, arguments...)); });
  } else {
    return until_answered<T>([step, &cluster, &arguments...] { return step(cluster, arguments...); });
  }
}

// Both block until the step has its result. ask() repeats it as patiently() does.
template <class T, class... Parameters, class... Arguments>
T ask_once(const client::SiteSettings& site, Task<T> (*step)(client::Cluster&, Parameters...),
           const Arguments&... arguments) {
  std::optional<T> result;
  with_cluster(site, [&](client::Cluster& cluster) { return keep(result, step(cluster, arguments...)); });
  return std::move(*result);
}

template <class T, class... Parameters, class... Arguments>
T ask(const client::SiteSettings& site, Task<T> (*step)(client::Cluster&, Parameters...),
      const Arguments&... arguments) {
  std::optional<T> result;
  with_cluster(
      site, [&](client::Cluster& cluster) { return keep(result, patiently(step, cluster, arguments...)); });
  return std::move(*result);
}

}  // namespace twinlog::mirror::admin
