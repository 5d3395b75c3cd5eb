#include "engine/cluster/etcd_member.h"

#include <Poco/Environment.h>
#include <Poco/Path.h>
#include <fmt/ranges.h>

#include <algorithm>
#include "common/base/require.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/io/loop.h"
#include "engine/cluster/etcd_version.h"

namespace twinlog::engine {
namespace {

constexpr const char* plan_file = "plan";
constexpr const char* data_directory = "data";
constexpr const char* version_file = "version";
constexpr std::int64_t largest_log = 4 << 20;
constexpr Duration handover_time{1000};

// It gets no other variables: ETCD_* could open a port, and HTTP_PROXY would divert its traffic.
std::vector<std::string> etcd_command(std::vector<std::string> arguments) {
  std::vector<std::string> command{"/usr/bin/env", "--ignore-environment"};
#ifdef __aarch64__
  command.emplace_back("ETCD_UNSUPPORTED_ARCH=arm64");  // Without it, etcd 3.4 exits.
#endif
  command.push_back(find_etcd());
  std::ranges::move(arguments, std::back_inserter(command));
  return command;
}

EtcdMemberPlan read_plan(Disk& disk, const Path& file) {
  auto keys = properties::to_map(properties::parse(read_file(disk, file)));
  const auto number = [&](const std::string& text) {
    const std::optional<std::int64_t> value = properties::parse_integer(text);
    if (!value)
      throw Error("{} is damaged: remove its directory, and this controller will join the others again",
                  file.string());
    return static_cast<std::int32_t>(*value);
  };
  EtcdMemberPlan plan{.joins = keys["joins"] == "true",
                      .recoveries = number(keys["recoveries"]),
                      .has_worked = keys["worked"] == "true"};
  for (const std::string& id : properties::parse_list(keys["members"])) plan.members.emplace_back(number(id));
  return plan;
}

}  // namespace

std::string find_etcd() {
  Poco::Path found;
  if (!Poco::Path::find(Poco::Environment::get("PATH", "/usr/bin"), "etcd", found))
    throw Error(
        "several controllers need the program etcd, which is not on PATH: install Debian's etcd-server");
  return found.makeAbsolute().toString();
}

EtcdMember::EtcdMember(Disk& disk, Path directory, BrokerId node)
    : disk_(&disk), directory_(std::move(directory)), node_(node), sockets_(directory_) {
  disk.sync_directory(directory_.parent_path());
  if (disk.exists(directory_ / plan_file)) plan_ = read_plan(disk, directory_ / plan_file);
  // A member that restarted without its data could vote twice in one term.
  if (!plan_ || (plan_->has_worked && !has_data())) discard();
}

void EtcdMember::adopt(EtcdMemberPlan plan) {
  replace_file(*disk_, directory_ / plan_file,
               fmt::format("members={}\njoins={}\nrecoveries={}\nworked={}\n", to_string(plan.members),
                           plan.joins, plan.recoveries, plan.has_worked));
  plan_ = std::move(plan);
}

void EtcdMember::discard() {
  process_.reset();
  disk_->remove(directory_ / plan_file);
  disk_->sync_directory(directory_);
  disk_->remove(directory_ / data_directory);
  plan_.reset();
}

bool EtcdMember::has_data() const { return disk_->exists(directory_ / data_directory / "member" / "wal"); }

Task<> EtcdMember::check_version() {
  const Path output = directory_ / "version.out";
  disk_->create(output);
  io::Child etcd{etcd_command({"--version"}), output, output};
  for (const Instant deadline = steady_now() + etcd_snapshot_timeout;
       !etcd.status() && steady_now() < deadline;)
    co_await io::sleep_for(Duration{10});
  const std::string text = read_file(*disk_, output);
  disk_->remove(output);
  const std::optional<EtcdVersion> installed = parse_etcd_version(text);
  if (!installed) throw Error("{} does not run: for --version it printed \"{:.200}\"", find_etcd(), text);

  std::optional<EtcdVersion> last;
  if (has_data() && disk_->exists(directory_ / version_file))
    last = parse_etcd_version(read_file(*disk_, directory_ / version_file));
  if (const auto problem = etcd_version_problem(last, *installed))
    throw Error("{}: {}", directory_.string(), *problem);
  if (last != installed) replace_file(*disk_, directory_ / version_file, text);
}

void EtcdMember::start(bool alone) {
  require(plan_.has_value());
  std::vector<std::string> members;
  for (const BrokerId id : plan_->members)
    members.push_back(fmt::format("node{}=unix://{}", id.value, peer_socket(id)));
  const std::string own = "unix://" + peer_socket(node_);
  const std::string client = fmt::format("unix://{}", client_socket);
  process_.reset();
  // One that was killed has left them, and etcd takes that for an address in use.
  for (const std::string& socket : {std::string{client_socket}, peer_socket(node_)})
    disk_->remove(directory_ / socket);
  process_.emplace(
      etcd_command({fmt::format("--name=node{}", node_.value), fmt::format("--data-dir={}", data_directory),
                    "--listen-client-urls=" + client, "--advertise-client-urls=" + client,
                    "--listen-peer-urls=" + own, "--initial-advertise-peer-urls=" + own,
                    fmt::format("--initial-cluster={}", fmt::join(members, ",")),
                    fmt::format("--initial-cluster-state={}", plan_->joins ? "existing" : "new"),
                    fmt::format("--initial-cluster-token=twinlog-{}", plan_->recoveries),
                    fmt::format("--force-new-cluster={}", alone),
                    "--pre-vote",                     // One that comes back does not unseat the leader.
                    "--strict-reconfig-check=false",  // It would refuse to replace a member that is down.
                    // --force-new-cluster drops log entries past the commit index on disk, which lags. So the
                    // database must have a change before the node acts on it.
                    "--backend-batch-limit=1", "--max-request-bytes=33554432",
                    "--auto-compaction-mode=revision", "--auto-compaction-retention=100",
                    "--snapshot-count=10000", "--logger=zap", "--log-level=warn"}),
      log_file(), log_file(), directory_);
}

Task<> EtcdMember::stop() {
  constexpr Duration step{10};
  if (process_) process_->terminate();
  for (const Instant deadline = steady_now() + handover_time; is_running() && steady_now() < deadline;)
    co_await io::sleep_for(step);
  process_.reset();
}

void EtcdMember::trim_log() const {
  if (!disk_->exists(log_file())) return;
  const std::shared_ptr<File> log = disk_->open(log_file());
  if (log->size() < largest_log) return;
  const std::string text = read_file(*disk_, log_file());
  log->truncate(0);
  disk_->create(directory_ / "etcd.log.1")->write(0, text);
}

}  // namespace twinlog::engine
