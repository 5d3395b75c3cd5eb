#pragma once

#include <string>
#include <vector>

#include "common/client/site_settings.h"
#include "tools/kafka_tools/admin/option_values.h"

namespace twinlog::mirror::admin {

// Where a tool's client settings come from. Each beats those before it.
struct ClientSources {
  client::SiteSettings mirrored;  // From a mirror file, if any. Its tuning of the data path is left out.
  std::string path;               // Of the client file, for messages.
  std::vector<properties::Entry> file;
  Pairs typed;  // On the command line.
};

// A site without an alias is named by its first address. Throws Error with every error that it finds.
client::SiteSettings read_client(const ClientSources& sources, std::vector<std::string>& warnings);

}  // namespace twinlog::mirror::admin
