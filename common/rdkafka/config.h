#pragma once

#include <map>
#include <string>

#include "common/client/site_settings.h"

namespace twinlog::rdkafka {

// Settings under librdkafka's own names. May hold secrets.
using Config = std::map<std::string, std::string>;

// The site's addresses, timeouts and Java tuning keys, in librdkafka's terms. Numbers are brought into
// the range that librdkafka accepts. Neither client limits the size of a record or creates topics.
// Both throw Error for a tuning key that is not a number.
Config consumer_config(const client::SiteSettings& site);
Config producer_config(const client::SiteSettings& site);

}  // namespace twinlog::rdkafka
