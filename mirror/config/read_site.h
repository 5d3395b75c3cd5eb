#pragma once

#include "common/client/site_settings.h"
#include "mirror/config/flow_keys.h"

namespace twinlog::mirror {

// The settings of one of a flow's clients. This is what resolves a site's secrets and opens its key stores.
client::SiteSettings read_site(const FlowKeys& keys, ClientRole role);

// The client's value for a key of the table, or the key's default.
std::string client_value(const client::SiteSettings& site, const std::string& name);

}  // namespace twinlog::mirror
