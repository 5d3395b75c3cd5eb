#pragma once

#include <string>

namespace twinlog::properties {

// Where to read a secret file that a setting names. A name without a directory is first looked for in
// $CREDENTIALS_DIRECTORY, where systemd puts a unit's credentials. Every other path is returned as it is.
std::string credential_path(const std::string& path);

}  // namespace twinlog::properties
