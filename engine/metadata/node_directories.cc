#include "engine/metadata/node_directories.h"

#include <random>

#include "common/config/properties.h"
#include "common/config/values.h"

namespace twinlog::engine {
namespace {

constexpr std::string_view identity_file = "twinlog.identity";
constexpr std::string_view run_file = "twinlog.run";
constexpr std::string_view seen_file = "twinlog.seen";

// Kafka's form: 128 bits in URL-safe base 64. Leaving out "-" keeps it from looking like an option.
std::string random_id() {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  std::random_device random;
  std::string id(21, ' ');
  for (char& digit : id) digit = digits[random() % digits.size()];
  return id + 'A';
}

Properties read_keys(Disk& disk, const Path& file) {
  return properties::to_map(properties::parse(read_file(disk, file)));
}

ClusterIdentity read_identity(Disk& disk, const Path& directory, BrokerId node) {
  const Path file = directory / identity_file;
  Properties identity = read_keys(disk, file);
  if (identity["cluster.id"].empty() || identity["node.id"].empty()) {
    throw Error("{} is damaged: it should hold cluster.id and node.id", file.string());
  }
  if (identity["node.id"] != std::to_string(node.value)) {
    throw Error("{0} belongs to node {1}, not {2}: set node.id={1}, or set log.dirs to another directory",
                directory.string(), identity["node.id"], node.value);
  }
  return {identity["cluster.id"], identity["founding"]};
}

void check_same(const std::string& owner, const ClusterIdentity& own, const ClusterIdentity& other) {
  if (own.conflicts_with(other)) throw Error("{}", describe_conflict(owner, own, other));
}

}  // namespace

NodeDirectories::NodeDirectories(Disk& disk, std::vector<Path> directories, const Settings& settings)
    : disk_(&disk),
      directories_(std::move(directories)),
      node_(settings.node_id),
      identity_{settings.cluster_id.value_or("")} {
  for (const Path& directory : directories_) {
    if (!disk.exists(directory / identity_file)) continue;
    const ClusterIdentity own = read_identity(disk, directory, node_);
    check_same(directory.string(), own, identity_);
    if (identity_.nonce.empty()) identity_ = own;
    used_ = true;
  }
}

void NodeDirectories::join(const ClusterIdentity& cluster) {
  check_same(used_ ? directories_.front().string() : "this node", identity_, cluster);
  const std::string text =
      fmt::format("cluster.id={}\nnode.id={}\nfounding={}\n", cluster.id, node_.value, cluster.nonce);
  for (const Path& directory : directories_) {
    const Path file = directory / identity_file;
    if (!disk_->exists(file) || read_file(*disk_, file) != text) replace_file(*disk_, file, text);
  }
  identity_ = cluster;
  used_ = true;
}

Path NodeDirectories::locate(std::string_view name) const {
  std::vector<Path> found;
  for (const Path& directory : directories_) {
    if (disk_->exists(directory / name)) found.push_back(directory / name);
  }
  if (found.size() > 1) {
    throw Error("both {} and {} exist, so the directories come from different brokers: correct log.dirs",
                found[0].string(), found[1].string());
  }
  return found.empty() ? directories_.front() / name : found.front();
}

NodeDirectories::LastRun NodeDirectories::last_run() const {
  std::vector<Properties> runs;
  for (const Path& directory : directories_) {
    if (disk_->exists(directory / run_file)) runs.push_back(read_keys(*disk_, directory / run_file));
  }
  if (runs.size() < directories_.size() || std::ranges::count(runs, runs.front()) < std::ssize(runs))
    return {};
  Properties& run = runs.front();
  const auto number = [&](const char* key) { return properties::parse_integer(run[key]).value_or(-1); };
  const bool same_boot = run["boot"] == properties::trim(disk_->boot_id());
  return {BrokerEpoch{number("epoch")},
          number("folders") == std::ssize(directories_) && (run["closed"] == "true" || same_boot),
          static_cast<std::int32_t>(number("recoveries"))};
}

void NodeDirectories::note_run(BrokerEpoch epoch, std::int32_t recoveries, bool closed) {
  const std::string text =
      fmt::format("epoch={}\nboot={}\nclosed={}\nfolders={}\nrecoveries={}\n", epoch.value,
                  properties::trim(disk_->boot_id()), closed, directories_.size(), recoveries);
  for (const Path& directory : directories_) replace_file(*disk_, directory / run_file, text);
}

MetadataEntryId NodeDirectories::seen_entry() const {
  const Path file = directories_.front() / seen_file;
  if (!disk_->exists(file)) return {};
  // It is never synced, so a loss of power may leave zeros in it, or cut its last number short.
  const std::string text = read_file(*disk_, file);
  if (text.find('\0') != std::string::npos || !text.ends_with('\n')) return {};
  Properties keys = read_keys(*disk_, file);
  const std::optional<std::int64_t> offset = properties::parse_integer(keys["offset"]);
  const std::optional<std::int64_t> crc = properties::parse_integer(keys["crc"]);
  if (!offset || !crc) return {};
  return {MetadataOffset{*offset}, static_cast<std::uint32_t>(*crc)};
}

// Overwritten in place, with a fixed size, so that a kill never leaves it empty.
void NodeDirectories::note_seen_entry(MetadataEntryId entry) {
  const Path file = directories_.front() / seen_file;
  const std::shared_ptr<File> opened = disk_->exists(file) ? disk_->open(file) : disk_->create(file);
  opened->write(0, fmt::format("crc={:>10}\noffset={:>19}\n", entry.crc, entry.offset.value));
}

MetadataRecords bootstrap_records(ClusterIdentity identity, const ControllerAddresses& controllers) {
  if (identity.id.empty()) identity.id = random_id();
  if (identity.nonce.empty()) identity.nonce = random_id();
  MetadataRecords records{ClusterCreated{std::move(identity)}};
  for (const auto& [id, address] : controllers) records.emplace_back(ControllerChanged{id, address});
  return records;
}

}  // namespace twinlog::engine
