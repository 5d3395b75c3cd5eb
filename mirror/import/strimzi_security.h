#pragma once

#include "mirror/import/yaml_nodes.h"

namespace twinlog::mirror {

// The client keys that a cluster's `tls` and `authentication` stand for. `path` names the cluster in notes.
ConnectKeys read_strimzi_security(Mapping& cluster, const std::string& path, std::vector<std::string>& notes);

}  // namespace twinlog::mirror
