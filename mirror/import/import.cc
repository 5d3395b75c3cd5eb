#include "mirror/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/config/problem.h"
#include "common/config/properties.h"
#include "mirror/import/mirror_text.h"
#include "mirror/import/strimzi.h"

namespace twinlog::mirror {
namespace {

constexpr int deepest_wrapper = 4;
constexpr std::size_t max_connectors = 1'000;

// Finds connectors in any wrapper: a list, Connect's REST API's, MSK Connect's, or a Kubernetes resource.
// `name` is the nearest name that a wrapper gives.
void find_connectors(const YAML::Node& node, std::string name, int depth, bool for_helm,
                     Deployment& deployment) {
  if (deployment.connectors.size() > max_connectors) throw Error("more than {} connectors", max_connectors);
  if (depth > deepest_wrapper) return;
  if (node.IsSequence()) {
    for (const YAML::Node& item : node) find_connectors(item, name, depth + 1, for_helm, deployment);
    return;
  }
  Mapping mapping{node};
  if (mapping.text("kind") == "KafkaMirrorMaker2") return read_strimzi_mirror(mapping, for_helm, deployment);
  if (mapping.text("kind") == "KafkaConnector") {
    Mapping spec = mapping.mapping("spec");
    deployment.connectors.push_back(
        {mapping.mapping("metadata").text("name"), spec.mapping("config").all_texts()});
    deployment.connectors.back().config["connector.class"] = spec.text("class");
    return;
  }
  const bool is_named = mapping.has("name") || mapping.has("connectorName");
  if (is_named) name = mapping.text(mapping.has("name") ? "name" : "connectorName");
  if (const std::string state = mapping.text("initial_state"); !state.empty() && state != "RUNNING")
    deployment.notes.push_back(fmt::format("the connector {} is paused or stopped; here it runs", name));
  if (mapping.has("connector.class")) return deployment.connectors.push_back({name, mapping.all_texts()});
  for (const auto& [key, member] : mapping.members()) {
    const bool is_wrapper =
        key == "config" || key == "connectorConfiguration" || key == "info" || key == "connectors";
    // Each task's entry repeats its connector's keys.
    if (key != "tasks")
      find_connectors(member, is_wrapper || is_named ? name : key, depth + 1, for_helm, deployment);
  }
}

// Returns false if it is neither a connector's nor a worker's.
bool read_connect_properties(const ImportFile& file, Deployment& deployment) {
  const ConnectKeys keys = properties::to_map(properties::parse(file.text));
  if (keys.contains("connector.class")) {
    deployment.connectors.push_back({value_in(keys, "name"), keys});
  } else if (keys.contains("clusters")) {
    throw Error("this is a mirror file already; give it to `twinlog check` or `twinlog mirror`");
  } else if (keys.contains("offset.storage.topic") || keys.contains("offset.storage.file.filename") ||
             keys.contains("key.converter") || keys.contains("config.providers")) {
    if (!deployment.worker.empty())
      throw Error("this is a second worker's file; import one Connect cluster at a time");
    deployment.worker = keys;
  } else {
    return false;
  }
  return true;
}

// JSON and YAML can be read as properties too, but their keys are followed by colons.
bool looks_like_properties(const ImportFile& file) {
  const std::string extension = std::filesystem::path{file.path}.extension();
  if (extension == ".properties") return true;
  for (std::string_view rest = file.text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::size_t sign = line.find_first_of("#!=:{[\"");
    if (sign != std::string_view::npos && line[sign] != '#' && line[sign] != '!') return line[sign] == '=';
  }
  return false;
}

void read_import_file(const ImportFile& file, bool for_helm, Deployment& deployment) {
  const std::size_t before = deployment.connectors.size();
  if (looks_like_properties(file)) {
    if (!read_connect_properties(file, deployment))
      throw Error("it has neither connector.class nor a Connect worker's keys");
  } else {
    for (const YAML::Node& document : load_documents(file.text))
      find_connectors(document, "", 0, for_helm, deployment);
    if (deployment.connectors.size() == before)
      throw Error("it holds neither an object with connector.class nor a KafkaMirrorMaker2 with mirrors");
  }
  for (std::size_t index = before; index < deployment.connectors.size(); ++index) {
    Connector& connector = deployment.connectors[index];
    if (!connector.name.empty()) continue;
    const std::string java_class = value_in(connector.config, "connector.class");
    connector.name = java_class.substr(java_class.rfind('.') + 1);
    if (connector.name.starts_with("MirrorSource"))
      deployment.notes.push_back(
          file.path +
          " does not name its connector; to go on from its committed offsets, set the flow's `name`");
  }
}

std::string indented(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    result += line.empty() ? "\n" : fmt::format("  {}\n", line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return result;
}

std::string chart_values_of(const std::string& mirror_text, const Deployment& deployment,
                            const SecretReferences& secrets) {
  std::string text = "config: |\n" + indented(mirror_text);
  if (!secrets.files().empty()) text += "secrets:\n";
  for (const auto& [name, files] : secrets.files()) text += fmt::format("  - \"{}\"\n", name);
  for (const auto& [key, value] : deployment.chart_values)
    text += fmt::format("{}:\n{}", key, indented(value));
  return text;
}

}  // namespace

Imported import_files(const std::vector<ImportFile>& files, const ImportOptions& options) {
  Deployment deployment;
  for (const ImportFile& file : files) {
    try {
      read_import_file(file, options.for_helm, deployment);
    } catch (const Error& fault) {
      if (fault.is(ErrorKind::syntax)) throw Error("{}:{}: {}", file.path, fault.line(), fault.what());
      throw Error("{}: {}", file.path, fault.what());
    }
  }
  SecretReferences secrets{options.secrets_directory};
  const std::string mirror_text = mirror_text_of(deployment, secrets);
  for (const auto& [name, keys] : secrets.files()) {
    deployment.notes.push_back(
        options.for_helm
            ? fmt::format("the release's namespace needs the secret {}, with {}", name, fmt::join(keys, ", "))
            : fmt::format("put the secret {} into {}/{}, as the files {}", name, options.secrets_directory,
                          name, fmt::join(keys, ", ")));
  }
  Imported imported;
  std::set<std::string> seen;
  for (const std::string& note : deployment.notes) {
    if (!seen.insert(note).second) continue;
    imported.notes.push_back(printable(note));
    imported.text += fmt::format("# {}\n", imported.notes.back());
  }
  imported.text += options.for_helm ? chart_values_of(mirror_text, deployment, secrets) : mirror_text;
  return imported;
}

}  // namespace twinlog::mirror
