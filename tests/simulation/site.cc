#include "tests/simulation/site.h"

#include "engine/node.h"
#include "tests/simulation/files.h"
#include "tests/simulation/runtime/scheduler.h"
#include "tests/unit/support/memory_disk.h"

namespace twinlog::simulation {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): directories nest.
void copy_directory(engine::Disk& from, engine::Disk& to, const engine::Path& directory) {
  for (const auto& [name, entry] : from.list(directory)) {
    const engine::Path path = directory / name;
    if (entry.is_directory) {
      to.make_directory(path);
      copy_directory(from, to, path);
    } else {
      const auto file = to.create(path);
      file->write(0, read_file(from, path));
      file->sync();
    }
  }
  to.sync_directory(directory);
}

}  // namespace

std::string first_segment(const TopicPartition& partition) {
  return fmt::format("/data/{}/00000000000000000000.log", to_string(partition));
}

struct Broker::Running {
  Running(Host& host, engine::Disk& disk) : process(host), node(process.loop(), disk) {}
  ~Running() { process.kill(); }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  Process process;
  engine::Node node;
};

Broker::Broker(std::string host_name, std::map<std::string, std::string> properties)
    : host{std::move(host_name)},
      properties_(std::move(properties)),
      disk_(std::make_shared<engine::MemoryDisk>()) {}

Broker::~Broker() = default;

void Broker::start() {
  std::vector<Problem> problems;
  engine::Settings settings = engine::read_settings(properties_, problems);
  server::throw_first(problems);
  kill();
  ++starts_;
  running_ = std::make_unique<Running>(host, *disk_);
  running_->process.loop().spawn(running_->node.start(std::move(settings), [] {}));
}

void Broker::kill() { running_.reset(); }

Task<> Broker::stop() {
  if (is_ready()) {
    running_->process.loop().spawn(running_->node.leave());
    co_await running_->process.wait_for_end();
    if (is_ready()) running_->node.close();
  }
  kill();
}

void Broker::lose_unsynced_data() {
  ++data_losses_;
  dice().percent(50) ? disk_->lose_power() : disk_->lose_power_partly(dice().bits());
}

void Broker::truncate(const std::string& file, std::int64_t size) {
  const Backup backup = back_up();
  backup->open(file)->truncate(size);
  backup->open(file)->sync();
  restore(backup);
}

std::int64_t Broker::size_of(const std::string& file) const {
  return disk_->exists(file) ? disk_->open(file)->size() : 0;
}

Broker::Backup Broker::back_up() const {
  const auto backup = std::make_shared<engine::MemoryDisk>();
  copy_directory(*disk_, *backup, "/");
  return backup;
}

void Broker::restore(Backup backup) {
  ++data_losses_;
  disk_ = std::move(backup);
  disk_->lose_power();  // It is another start of the machine.
}

bool Broker::is_ready() const { return running_ && running_->node.is_ready(); }

engine::Partitions* Broker::partitions() const {
  return is_ready() ? running_->node.broker().partitions.get() : nullptr;
}

Site::Site(const Scenario& scenario, const SitePlan& plan) : alias(plan.alias) {
  if (plan.brokers > 1) controller.emplace(host_of(plan, 0), node_properties(scenario, plan, 0));
  for (int node = 1; node <= plan.brokers; ++node)
    brokers.emplace_back(host_of(plan, node), node_properties(scenario, plan, node));
}

std::vector<Broker*> Site::nodes() {
  std::vector<Broker*> all;
  if (controller) all.push_back(&*controller);
  for (Broker& broker : brokers) all.push_back(&broker);
  return all;
}

}  // namespace twinlog::simulation
