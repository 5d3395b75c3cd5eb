#include "engine/metadata/standalone.h"

#include <random>

#include "common/properties/properties.h"
#include "engine/metadata/store.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view identity_file = "twinlog.identity";
constexpr std::string_view metadata_file = "metadata.log";

// Kafka's form: 128 bits in URL-safe base 64. Leaving out "-" keeps it from looking like an option.
std::string random_cluster_id() {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  std::random_device random;
  std::string id(21, ' ');
  for (char& digit : id) digit = digits[random() % digits.size()];
  return id + 'A';
}

// Returns the cluster id that the folder was marked with.
std::string read_identity(Disk& disk, const Path& folder, BrokerId node) {
  const Path file = folder / identity_file;
  Properties identity = properties::to_map(properties::parse(read_file(disk, file)));
  if (identity["cluster.id"].empty() || identity["node.id"].empty()) {
    throw Error("{} is damaged: it should hold cluster.id and node.id", file.string());
  }
  if (identity["node.id"] != std::to_string(node.value)) {
    throw Error("{0} belongs to node {1}, not {2}: set node.id={1}, or set log.dirs to another folder",
                folder.string(), identity["node.id"], node.value);
  }
  return identity["cluster.id"];
}

// Nothing if no folder is marked and the settings name none.
std::optional<std::string> agreed_cluster_id(Disk& disk, const std::vector<Path>& folders,
                                             const Settings& settings) {
  std::optional<std::string> agreed = settings.cluster_id;
  for (const Path& folder : folders) {
    if (!disk.exists(folder / identity_file)) continue;
    const std::string id = read_identity(disk, folder, settings.node_id);
    if (agreed && agreed != id) {
      throw Error("{} belongs to cluster {}, not {}: correct cluster.id (CLUSTER_ID) or log.dirs",
                  folder.string(), id, *agreed);
    }
    agreed = id;
  }
  return agreed;
}

Path locate_metadata(Disk& disk, const std::vector<Path>& folders) {
  std::vector<Path> found;
  for (const Path& folder : folders) {
    if (disk.exists(folder / metadata_file)) found.push_back(folder / metadata_file);
  }
  if (found.size() > 1) {
    throw Error("both {} and {} exist, so the folders come from different brokers: correct log.dirs",
                found[0].string(), found[1].string());
  }
  if (!found.empty()) return found.front();
  for (const Path& folder : folders) {
    if (!disk.exists(folder / identity_file)) continue;
    throw Error(
        "{} has been used, but no folder of log.dirs holds {}: add the folder that does, or restore the file",
        folder.string(), metadata_file);
  }
  return folders.front() / metadata_file;
}

}  // namespace

std::unique_ptr<Metadata> open_standalone(Disk& disk, const std::vector<Path>& folders, Settings settings) {
  const std::string cluster_id = agreed_cluster_id(disk, folders, settings).value_or(random_cluster_id());
  // The log is made first, so that a marked folder proves that there was one.
  std::unique_ptr<MetadataStore> store = open_file_store(disk, locate_metadata(disk, folders));
  const std::string identity = fmt::format("cluster.id={}\nnode.id={}\n", cluster_id, settings.node_id.value);
  for (const Path& folder : folders) {
    if (!disk.exists(folder / identity_file)) replace_file(disk, folder / identity_file, identity);
  }
  return std::make_unique<Metadata>(std::move(settings), cluster_id, std::move(store));
}

}  // namespace twinlog::engine
