#include "tools/mirror_maker1/job.h"

#include <algorithm>

#include "common/config/values.h"
#include "mirror/config/client_file.h"
#include "mirror/config/read_site.h"

namespace twinlog::mirror::maker1 {
namespace {

// Both are offered, so that the group can still hold members of the old tool.
std::string assignors(ClientFile& file) {
  const std::string key = "partition.assignment.strategy";
  const std::string stated = properties::lower_case(file.value(key));
  const std::size_t range = stated.find("range");
  const std::size_t round_robin = stated.find("roundrobin");
  if (!stated.empty() && range == std::string::npos && round_robin == std::string::npos) {
    file.report(Severity::warning, key,
                "Twinlog assigns by range or round robin only; stop the old tool before it starts");
  }
  return round_robin < range ? "roundrobin,range" : "range,roundrobin";
}

// As the old tool cleans a pattern.
std::vector<std::string> patterns_of(std::string text) {
  std::erase(text, ' ');
  std::ranges::replace(text, ',', '|');
  text.erase(0, text.find_first_not_of("\"'"));
  text.erase(text.find_last_not_of("\"'") + 1);
  return text.empty() ? std::vector<std::string>{} : std::vector{text};
}

}  // namespace

Source read_source(std::string_view text, const std::string& alias, std::vector<Problem>& problems) {
  ClientFile file{properties::parse(text), alias};
  Source source{.site = file.site(),
                .config = rdkafka::consumer_config(file.site()),
                .skips_internal_topics = !file.is_false("exclude.internal.topics")};
  if (file.value("group.id").empty()) {
    file.report(Severity::error, "group.id",
                "it is missing; name the group whose offsets the copy resumes from");
  }
  const std::string reset = properties::lower_case(file.value("auto.offset.reset"));
  source.config["auto.offset.reset"] = reset.empty() ? "latest" : reset == "none" ? "error" : reset;
  source.config["group.id"] = file.value("group.id");
  source.config["isolation.level"] = properties::lower_case(client_value(file.site(), "isolation.level"));
  source.config["partition.assignment.strategy"] = assignors(file);
  file.pass_on(problems);
  return source;
}

Target read_target(std::string_view text, const std::string& alias, std::vector<Problem>& problems) {
  ClientFile file{properties::parse(text), alias};
  Target target{.site = file.site(),
                .config = rdkafka::producer_config(file.site()),
                .idempotent = !file.is_false("enable.idempotence")};
  target.config["partitioner"] = "murmur2_random";  // Java's choice for a key.
  target.config["allow.auto.create.topics"] = "true";
  if (const std::string codec = properties::lower_case(file.value("compression.type")); !codec.empty()) {
    target.config["compression.type"] = codec;
  }
  if (const std::string acks = file.value("acks"); acks == "0" || acks == "1") {
    file.report(Severity::warning, "acks",
                "Twinlog waits for all in-sync replicas, whatever acks or request.required.acks says");
  }
  if (const std::string java_class = file.value("partitioner.class");
      !java_class.empty() && !java_class.ends_with(".DefaultPartitioner")) {
    file.report(
        Severity::error, "partitioner.class",
        fmt::format(
            "Twinlog has no equivalent of the Java class {}; `twinlog mirror` keeps each record's partition",
            java_class));
  }
  file.pass_on(problems);
  return target;
}

NameFilter read_topic_filter(const std::string& include, const std::string& exclude) {
  std::vector<std::string> included = patterns_of(include);
  std::vector<std::string> excluded = patterns_of(exclude);
  if (included.empty() && excluded.empty())
    throw Error("name the topics to copy with --include, --whitelist or --blacklist");
  if (included.empty()) included = {".*"};
  return {std::move(included), std::move(excluded)};
}

}  // namespace twinlog::mirror::maker1
