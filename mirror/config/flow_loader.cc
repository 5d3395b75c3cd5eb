#include "mirror/config/flow_loader.h"

#include <fmt/format.h>

#include <algorithm>

#include "mirror/config/mirror_file.h"
#include "mirror/config/read_flow.h"
#include "mirror/config/read_registry.h"
#include "mirror/config/read_site.h"

namespace twinlog::mirror {
namespace {

Document open(const std::string& path, const std::string& text) {
  try {
    return Document{properties::parse(text)};
  } catch (const Error& fault) {
    throw Error("{}:{}: {}", path, fault.line(), fault.what());
  }
}

void throw_errors(const std::string& path, const Document& document) {
  std::string errors;
  for (const Problem& problem : document.problems()) {
    if (problem.severity == Severity::error) errors += '\n' + to_string(path, problem);
  }
  if (!errors.empty()) throw Error("{} has errors{}", path, errors);
}

}  // namespace

FlowLoader::FlowLoader(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {
  Document document = open(path_, text_);
  topology_.sites = read_sites(document);
  for (const std::string& target : topology_.sites) {
    if (FlowKeys{document, "", target}.boolean("engine.enabled")) embedded_.insert(target);
    if (mirror::has_registry(document, target)) with_registry_.insert(target);
    for (const std::string& source : topology_.sites) {
      if (source != target && is_enabled({document, source, target}))
        topology_.enabled.push_back({source, target});
    }
  }
  throw_errors(path_, document);
}

bool FlowLoader::enables(const FlowName& flow) const {
  return std::ranges::count(topology_.enabled, flow.prefix(), &FlowName::prefix) > 0;
}

std::vector<FlowName> FlowLoader::flows_between(const std::string& source, const std::string& target) const {
  std::vector<FlowName> flows;
  std::vector<std::string> names;
  for (const FlowName& flow : topology_.enabled) {
    if (!targets_.empty() && std::ranges::count(targets_, flow.target) == 0) continue;
    names.push_back(flow.source + "->" + flow.target);
    if ((source.empty() || flow.source == source) && (target.empty() || flow.target == target))
      flows.push_back(flow);
  }
  if (names.empty()) throw Error("{} enables no flow; add a line such as A->B.enabled = true", path_);
  if (flows.empty())
    throw Error("{} enables no such flow, only {}; check --from and --to", path_, fmt::join(names, ", "));
  return flows;
}

FlowName FlowLoader::only_flow_between(const std::string& source, const std::string& target) const {
  const std::vector<FlowName> flows = flows_between(source, target);
  if (flows.size() > 1) throw Error("{} enables several flows; choose one with --from and --to", path_);
  return flows.front();
}

FlowSettings FlowLoader::load(const FlowName& flow, Contact contact) const {
  Document document = open(path_, text_);
  FlowSettings settings = read_as_enabled({document, flow.source, flow.target}, contact);
  throw_errors(path_, document);
  for (const FlowName& other : topology_.enabled) {
    if (other.source != flow.source || other.target == flow.target) continue;
    Document own = open(path_, text_);  // A secret that is missing for that site is no error for this flow.
    settings.other_targets.push_back(read_site({own, other.source, other.target}, ClientRole::target_admin));
  }
  return settings;
}

FlowSettings FlowLoader::load_reverse_flow(const FlowSettings& out) const {
  const FlowName name{out.target_alias, out.source_alias};
  FlowSettings back = load(name);
  if (enables(name)) return back;
  back.is_reverse_only = true;
  back.has_gateway = out.has_gateway;
  Document document = open(path_, text_);
  const bool excludes = states_topic_exclusions({document, name.source, name.target});
  back.topics = {.naming = out.topics.naming,
                 .filter = excludes ? NameFilter{{}, back.topics.filter.exclude()} : NameFilter{},
                 .copies_heartbeats = false,
                 .translates_schema_ids = out.topics.translates_schema_ids};
  std::swap(back.topics.naming.source, back.topics.naming.target);
  back.groups = out.groups;
  back.opposite_topics = {};
  back.refresh_topics = back.refresh_topics.value_or(*FlowSettings{}.refresh_topics);
  back.sync_topic_configs = back.sync_quotas = back.carry_back = std::nullopt;
  back.sync_topic_acls = out.sync_topic_acls;
  back.sync_schemas = out.sync_schemas;
  back.subjects = out.subjects;
  back.source_registry = out.target_registry;
  back.target_registry = out.source_registry;
  back.emits_offset_syncs = back.keeps_offsets = false;
  return back;
}

client::SiteSettings FlowLoader::load_site(const std::string& alias, ClientRole role) const {
  if (std::ranges::count(topology_.sites, alias) == 0)
    throw Error("name one of the sites of {} with --site: {}", path_, fmt::join(topology_.sites, ", "));
  Document document = open(path_, text_);
  client::SiteSettings site = read_site({document, alias, alias}, role);
  throw_errors(path_, document);
  return site;
}

RegistrySettings FlowLoader::load_registry(const std::string& alias) const {
  Document document = open(path_, text_);
  RegistrySettings registry = read_registry(document, alias);
  throw_errors(path_, document);
  return registry;
}

}  // namespace twinlog::mirror
