#pragma once

#include "mirror/import/yaml_nodes.h"

namespace twinlog::mirror {

// Adds the connectors that Strimzi's operator makes of a KafkaMirrorMaker2, in v1beta2 or v1. Throws Error.
void read_strimzi_mirror(Mapping resource, bool for_helm, Deployment& deployment);

}  // namespace twinlog::mirror
