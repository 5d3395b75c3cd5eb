#include "common/config/credential_path.h"

#include <cstdlib>
#include <filesystem>

namespace twinlog::properties {

namespace fs = std::filesystem;

std::string credential_path(const std::string& path) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables.
  const char* directory = std::getenv("CREDENTIALS_DIRECTORY");
  const fs::path name = fs::path{path}.lexically_normal();
  if (directory == nullptr || *directory == '\0' || name.empty() || name.has_parent_path()) return path;
  // The units load a whole directory as the credential "twinlog", and systemd puts that before each file's
  // name.
  for (const char* prefix : {"", "twinlog_"}) {
    const fs::path candidate = fs::path{directory} / (prefix + name.string());
    std::error_code refusal;
    // If the directory is closed to this user, reading should fail and say so.
    if (fs::is_regular_file(candidate, refusal) || refusal == std::errc::permission_denied) return candidate;
  }
  return path;
}

}  // namespace twinlog::properties
