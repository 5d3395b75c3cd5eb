#pragma once

// What MirrorMaker 1's flags and its two kinds of file mean.

#include <string>
#include <vector>

#include "common/config/problem.h"
#include "common/rdkafka/config.h"
#include "mirror/model/name_filter.h"

namespace twinlog::mirror::maker1 {

inline constexpr long max_streams = 256;  // For each source.

struct Source {
  client::SiteSettings site;
  rdkafka::Config config;
  bool skips_internal_topics = true;
};

struct Target {
  client::SiteSettings site;
  rdkafka::Config config;
  bool idempotent = true;
};

struct Job {
  std::vector<Source> sources;
  Target target;
  NameFilter topics;
  long streams = 1;
  Duration commit_interval{60'000};
  bool aborts_on_refusal = true;
};

// Each reads the text of a client's file, and names the site `alias`. The result is usable only if no error
// was added. They throw ErrorKind::syntax.
Source read_source(std::string_view text, const std::string& alias, std::vector<Problem>& problems);
Target read_target(std::string_view text, const std::string& alias, std::vector<Problem>& problems);

// From --include and --blacklist, of which either may be empty. Throws Error.
NameFilter read_topic_filter(const std::string& include, const std::string& exclude);

}  // namespace twinlog::mirror::maker1
