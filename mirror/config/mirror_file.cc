#include "mirror/config/mirror_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/config/values.h"
#include "mirror/config/loops.h"
#include "mirror/config/read_engine.h"
#include "mirror/config/read_flow.h"
#include "mirror/config/read_gateway.h"
#include "mirror/config/review_entries.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

MirrorFile refused(int line, std::string message) {
  return {.problems = {{"", std::move(message), Severity::error, line}}};
}

// What kind of file it is, if it describes MirrorMaker 2 in another form. Such a file is read as properties
// too.
std::string_view other_form_of(const Document& document) {
  const auto has_word = [&](std::string_view word) {
    return std::ranges::any_of(document.entries(), [&](const Entry& entry) {
      return (entry.key == "kind" || entry.value.starts_with("kind:")) &&
             entry.value.find(word) != std::string::npos;
    });
  };
  if (has_word("KafkaMirrorMaker2") || has_word("KafkaConnector")) return "a resource of Strimzi";
  const auto names_a_site = [](const Entry& entry) {
    return entry.key.ends_with("bootstrap.servers") &&
           entry.key.find("cluster.bootstrap") == std::string::npos &&
           entry.key.find("override.") == std::string::npos && entry.key.find('"') == std::string::npos;
  };
  const bool has_sites =
      document.find("clusters") != nullptr && std::ranges::any_of(document.entries(), names_a_site);
  if (has_sites || document.entries().empty()) return {};
  const std::string& first = document.entries().front().key;
  if (first.starts_with('{') || first == "[" || first.starts_with("[{")) return "JSON, as for Kafka Connect";
  return document.find("connector.class") == nullptr ? "" : "a connector's file for Kafka Connect";
}

std::vector<FlowKeys> every_pair(Document& document, const std::vector<std::string>& sites) {
  std::vector<FlowKeys> pairs;
  for (const std::string& source : sites) {
    for (const std::string& target : sites) {
      if (source != target) pairs.emplace_back(document, source, target);
    }
  }
  return pairs;
}

FlowKeys last_flow_of(Document& document, const Path& path) {
  return {document, path[path.size() - 2], path.back()};
}

void warn_of_loop(Document& document, const Loop& loop) {
  const FlowKeys last = last_flow_of(document, loop.sites);
  const Entry* policy = last.entry("replication.policy.class");
  document.warn(
      policy != nullptr ? *policy : *last.entry("enabled"),
      fmt::format("a topic such as '{}' would loop {}, because its copies' names do not show where they "
                  "came from{}; give each direction its own topics, or let names take the source's alias",
                  loop.topic, fmt::join(loop.sites, "->"),
                  loop.keeps_name ? ", so its links stall before a record comes back" : ""));
}

void warn_of_two_routes(Document& document, const TwoRoutes& routes) {
  const FlowKeys last = last_flow_of(document, routes.second);
  document.warn(
      *last.entry("enabled"),
      fmt::format("a record of a topic such as '{}' would reach {} twice, by two routes: {} and {}; "
                  "leave the topic or its copy out of one of those flows with topics.exclude",
                  routes.topic, routes.second.back(), fmt::join(routes.first, "->"),
                  fmt::join(routes.second, "->")));
}

// Looks at the whole file, because the flow that closes a loop may run in another process.
void review_routes(Document& document, const Topology& topology) {
  std::vector<FlowPolicy> routes;
  for (const FlowName& flow : topology.enabled) {
    routes.push_back({flow, {read_topic_policy(FlowKeys{document, flow.source, flow.target})}});
  }
  const auto [loop, two_routes] = find_route_faults(routes);
  if (loop && !may_hold_secret(loop->topic)) warn_of_loop(document, *loop);
  if (two_routes && !may_hold_secret(two_routes->topic)) warn_of_two_routes(document, *two_routes);
}

void review_outcome(Document& document, const Topology& topology, const std::vector<std::string>& clusters,
                    const MirrorFile& file) {
  const Entry& entry = *document.find("clusters");
  for (const std::string& name : clusters) {
    if (std::ranges::count(topology.sites, name) == 0) {
      document.warn(entry, fmt::format("--clusters names {}, which is not among these sites", name));
    }
  }
  const std::string example =
      topology.sites.size() < 2 ? "A->B." : FlowName{topology.sites[0], topology.sites[1]}.prefix();
  if (file.flows.empty() && file.engines.empty()) {
    document.fail(
        entry, clusters.empty()
                   ? fmt::format("there is no flow to run; name two sites and add {}enabled = true", example)
                   : "no flow leads into the sites of --clusters; name the target of a flow there");
  } else if (topology.enabled.empty() && !file.flows.empty()) {
    document.warn(entry,
                  fmt::format("no flow is enabled, so nothing is copied; add {}enabled = true", example));
  }
}

MirrorFile resolve(Document& document, const std::vector<std::string>& clusters) {
  MirrorFile file;
  Topology topology{.sites = read_sites(document)};
  if (topology.sites.empty()) {
    // With no sites every prefix is a stranger, but a slip in this one key is worth naming.
    for (const Entry& entry : document.entries()) {
      if (entry.key == "cluster" ||
          (entry.key != "clusters" && properties::lower_case(entry.key) == "clusters")) {
        document.warn(entry, "there is no such key; did you mean clusters?");
      }
    }
    return file;
  }
  const auto is_chosen = [&](const std::string& site) {
    return clusters.empty() || std::ranges::count(clusters, site) > 0;
  };
  for (const FlowKeys& keys : every_pair(document, topology.sites)) {
    if (is_enabled(keys)) topology.enabled.push_back({keys.source(), keys.target()});
    if (!is_chosen(keys.target())) continue;
    std::optional<FlowSettings> flow = read_flow(keys);
    if (flow && flow->has_gateway) file.gateways.push_back(read_gateway(keys, *flow));
    if (flow) file.flows.push_back(std::move(*flow));
  }
  for (FlowSettings& flow : file.flows) {
    for (const FlowSettings& other : file.flows) {
      if (flow.enabled && other.enabled && other.source_alias == flow.source_alias && &other != &flow)
        flow.other_targets.push_back(other.target_admin);
    }
  }
  for (const std::string& site : topology.sites) {
    if (!is_chosen(site)) continue;
    if (std::optional<EmbeddedEngine> engine = read_engine(document, site))
      file.engines.push_back(std::move(*engine));
  }
  file.http = read_http_settings(document);
  file.unneeded_keys = review_entries(document, topology);
  review_routes(document, topology);
  review_outcome(document, topology, clusters, file);
  return file;
}

}  // namespace

std::vector<std::string> read_sites(Document& document) {
  if (const std::string_view form = other_form_of(document); !form.empty()) {
    document.report({"", fmt::format("this is {}; `twinlog import FILE` prints it as a mirror file", form),
                     Severity::error, 0});
    return {};
  }
  const Entry* entry = document.find("clusters");
  if (entry == nullptr) {
    document.report(
        {"clusters", "the file names no sites; add a line like clusters = A, B", Severity::error, 0});
    return {};
  }
  const std::optional<std::string>& value = document.value(*entry, type::list);
  if (!value) return {};
  std::vector<std::string> sites = properties::parse_list(*value);
  if (sites.empty() || sites.size() > max_sites) {
    document.fail(*entry, fmt::format("name from 1 to {} sites, separated by commas", max_sites));
    return {};
  }
  if (std::ranges::any_of(
          sites, [](const std::string& site) { return site.find_first_of(" \t=;#") != std::string::npos; })) {
    document.fail(*entry, "an alias cannot hold a blank, =, ; or #; separate aliases with commas alone");
    return {};
  }
  return sites;
}

bool MirrorFile::has_errors() const {
  return std::ranges::count(problems, Severity::error, &Problem::severity) > 0;
}

MirrorFile parse_mirror_file(std::string_view text, const std::vector<std::string>& clusters) {
  try {
    Document document{properties::parse(text)};
    MirrorFile file = resolve(document, clusters);
    file.problems = document.problems();
    file.text = text;
    for (const Entry& entry : document.entries()) file.lines[entry.key] = entry.line;
    return file;
  } catch (const Error& error) {
    if (!error.is(ErrorKind::syntax)) throw;
    return refused(error.line(), error.what());
  }
}

MirrorFile load_mirror_file(const std::string& path, const std::vector<std::string>& clusters) {
  try {
    return parse_mirror_file(properties::read_file(path), clusters);
  } catch (const Error& error) {
    return refused(0, error.what());
  }
}

}  // namespace twinlog::mirror
