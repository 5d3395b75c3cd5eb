#pragma once

// What the routes that take a `site` share.

#include "console/api/route.h"

namespace twinlog::console {

inline const Parameter site_parameter{"site", "A site's alias.", Parameter::Type::string, true};
inline const Parameter topic_parameter{"topic", "A topic's name on that site.", Parameter::Type::string,
                                       true};

// Throws Rejection if the process has no such site.
inline const client::SiteSettings& site_of(const Call& call) {
  const client::SiteSettings* site = mirror::find_in(call.config->sites, call.text("site"));
  if (site == nullptr) throw Rejection(Status::not_found, "there is no such site; /api/session lists them");
  return *site;
}

// `step` is a coroutine that takes the site, and `more` by value.
Response on_site(const Call& call, auto step, auto... more) {
  constexpr Duration longest_wait{10'000};
  client::SiteSettings site = site_of(call);
  site.request_timeout = std::min(site.request_timeout, longest_wait);
  return {await(call.executor.start(
      [site, step, more...](Workspace& workspace) { return step(workspace.site.emplace(site), more...); }))};
}

}  // namespace twinlog::console
