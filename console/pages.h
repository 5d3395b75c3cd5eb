#pragma once

#include <string_view>
#include <vector>

namespace twinlog::console {

struct WebFile {
  std::string_view name;
  std::string_view text;
};

// The files of console/web and Chart.js, as the build embeds them.
std::vector<WebFile> web_files();

}  // namespace twinlog::console
