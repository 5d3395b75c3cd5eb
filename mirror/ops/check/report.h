#pragma once

// What `twinlog check` prints. None of it holds a secret.

#include <string>

#include "mirror/config/mirror_file.h"
#include "mirror/ops/check/preview.h"

namespace twinlog::mirror {

struct Report {
  std::string path;
  MirrorFile file;
  Preview preview;  // Empty if no site was contacted.
};

// One line a problem.
std::string problems_text(const Report& report);
std::string full_text(const Report& report);
std::string json_text(const Report& report);

}  // namespace twinlog::mirror
