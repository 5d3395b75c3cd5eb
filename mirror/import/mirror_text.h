#pragma once

#include "mirror/import/secret_references.h"

namespace twinlog::mirror {

// The mirror file that does what the connectors do. Adds to the deployment's notes. Throws Error.
std::string mirror_text_of(Deployment& deployment, SecretReferences& secrets);

}  // namespace twinlog::mirror
