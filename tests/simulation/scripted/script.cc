#include "tests/simulation/scripted/script.h"

#include <sstream>

#include "common/client/groups.h"
#include "common/client/partition_io.h"
#include "common/client/retry.h"
#include "common/protocol/messages/end_txn.h"
#include "common/protocol/messages/produce.h"
#include "common/records/batch_builder.h"
#include "console/metrics/metrics.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {

Task<Offset> produce_batch(client::SiteSettings site, TopicPartition partition, records::Batch batch,
                           std::optional<std::string> transactional_id) {
  client::Cluster cluster{std::move(site)};
  co_return co_await client::produce(cluster, partition, batch, transactional_id);
}

Task<> commit_offset(client::SiteSettings site, std::string group, TopicPartition partition, Offset offset,
                     LeaderEpoch epoch) {
  client::Cluster cluster{std::move(site)};
  client::CommittedOffsets offsets;
  offsets[partition] = {offset, "", epoch};
  co_await client::with_retries(client::commit_offsets, cluster, group, offsets);
}

Task<Offset> committed_offset(client::SiteSettings site, std::string group, TopicPartition partition) {
  client::Cluster cluster{std::move(site)};
  client::CommittedOffsets offsets = co_await client::fetch_committed_offsets(cluster, group);
  co_return offsets[partition].offset;
}

Script::Script()
    : scenario{.sites = {{"A"}, {"B"}},
               .flows = {{"A", "B"}},
               .topics = {{"orders"}},
               .flow_memory = 8 << 20,
               .request_timeout = seconds{30},
               .latency = std::chrono::microseconds{300}} {}

void Script::TearDown() {
  if (!HasFailure()) return;
  for (const std::string& line : scheduler_.trace().lines()) fmt::print("{}\n", line);
}

void Script::start_sites() {
  world_.emplace(scenario);
  for (Site& site : world().sites) {
    const std::vector<Broker*> nodes = site.nodes();
    for (Broker* node : nodes) node->start();
    wait_until("a site to start", [&] { return std::ranges::all_of(nodes, &Broker::is_ready); });
  }
  for (const TopicPlan& topic : scenario.topics) {
    run(provide_topic(world(), "A", topic));
    world().expect_copies(topic, "A", "B");
  }
}

void Script::start_worker() {
  worker().start();
  worker().statuses().read_readiness = mirror::read_readiness;
}

void Script::start_copying() {
  start_sites();
  append(orders, 10);
  start_worker();
  for (GatewayHost& gateway : world().gateways) gateway.start();
  wait_for_copies();
  wait_until("the progress to be stored", [&] {
    const mirror::FlowStatus now = status();
    return now.risks.empty() && now.links.at(0).next.value == 10;
  });
}

std::shared_ptr<void> Script::hold_back_progress() {
  return world().network.add_tap([](Message& message) {
    if (message.is_request && message.is<protocol::ProduceRequest>() && message.contains("mm2-twinlog"))
      message.delay = for_ever;
  });
}

std::shared_ptr<void> Script::hold_back_commits(std::string text) {
  return world().network.add_tap([text = std::move(text)](Message& message) {
    if (message.is_request && message.is<protocol::EndTxnRequest>() && message.contains(text))
      message.delay = for_ever;
  });
}

void Script::restore(const std::string& site, Broker::Backup backup) {
  Broker& restored = broker(site);
  restored.kill();
  restored.restore(std::move(backup));
  restored.start();
  wait_until("the restored broker", [&] { return restored.is_ready(); });
}

void Script::cut(const std::string& site, const std::string& path, std::int64_t size) {
  Broker& node = broker(site);
  node.kill();
  node.truncate(path, size);
  node.start();
  wait_until("the broker", [&] { return node.is_ready(); });
}

void Script::run(Task<> task) {
  Process process{world().application_host};
  process.run_to_end(std::move(task));
  const auto limit =
      scheduler_.at(steady_now() + std::chrono::minutes{10}, [] { fail("a step never ends"); });
  scheduler_.run(process, [this](const Host& stepped) { world().after_step(stepped); });
  scheduler_.cancel(limit);
  if (scheduler_.failure()) throw std::runtime_error(*scheduler_.failure());
}

void Script::wait(Duration time) { run(io::sleep_for(time)); }

Duration Script::wait_until(std::string_view what, const std::function<bool()>& condition, Duration limit) {
  const Instant began = steady_now();
  while (!condition()) {
    if (steady_now() - began > limit)
      throw std::runtime_error(fmt::format("waited {} ms for {}", limit.count(), what));
    wait(Duration{250});
  }
  return std::chrono::floor<Duration>(steady_now() - began);
}

Duration Script::wait_for_log(const std::vector<std::string>& words) {
  return wait_until("a log line with " + words.front(), [&] { return has_logged(words); });
}

void Script::wait_for_copies() {
  const auto is_copied = [this](const Link& link) { return ids(link.source) == ids(link.target); };
  wait_until("every record's copy", [&] { return std::ranges::all_of(world().model.links, is_copied); });
}

void Script::wait_for_missing_copies() {
  const Model& model = world().model;
  wait_until("the copies", [&] { return model.missing(model.links.front(), steady_now()).empty(); });
}

records::Batch Script::make_batch(const LogName& log, int count, Duration age,
                                  const records::BatchHeader& header) {
  records::BatchBuilder builder{header};
  for (; count > 0; --count) {
    const Content content{"key", "value", wall_now() - age};
    const std::string id = std::to_string(world().model.write(log, content));
    builder.add({.timestamp = content.timestamp,
                 .key = content.key,
                 .value = content.value,
                 .headers = {{id_header, id}}});
  }
  return builder.finish();
}

void Script::append(const LogName& log, int count, Duration age) {
  run(produce_batch(world().client_settings(log.site), log.partition, make_batch(log, count, age)));
}

RecordId Script::write(const LogName& log, const std::string& key, const std::optional<std::string>& value) {
  const RecordId id = world().model.write(log, {key, value, wall_now()});
  const std::string text = std::to_string(id);
  records::BatchBuilder builder{{}};
  builder.add({.timestamp = wall_now(), .key = key, .value = value, .headers = {{id_header, text}}});
  run(produce_batch(world().client_settings(log.site), log.partition, builder.finish()));
  return id;
}

void Script::have_cleaned(const LogName& log, RecordId id, const std::string& key) {
  wait_until("the cleaner", [&] {
    write(log, key, "again on " + log.site);
    return !world().model.logs.at(log).find(id).front()->is_present;
  });
}

std::vector<RecordId> Script::ids(const LogName& log) {
  std::vector<RecordId> found;
  for (const Entry& entry : world().model.logs.at(log).history) found.push_back(entry.id);
  return found;
}

mirror::FlowStatus Script::status() {
  std::vector<mirror::FlowStatus> flows = run(run_status(world())).value();
  std::erase_if(flows, [](const mirror::FlowStatus& flow) { return flow.source != "A"; });
  return flows.at(0);
}

bool Script::has_logged(const std::vector<std::string>& words) {
  return std::ranges::any_of(scheduler_.trace().lines(), [&](const std::string& line) {
    return std::ranges::all_of(words, [&](const auto& word) { return line.find(word) != std::string::npos; });
  });
}

Script::Samples Script::metric(const mirror::StatusRegistry& statuses, const std::string& name,
                               const std::string& label) {
  std::stringstream text;
  console::write_flow_metrics(text, statuses.read(), steady_now(), wall_now());
  console::write_link_metrics(text, statuses.read(), false, steady_now(), wall_now());
  console::write_gateway_metrics(text, statuses.read_gateways());
  Samples samples;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with(name + '{') && line.find(label) != std::string::npos)
      samples.push_back(std::stod(line.substr(line.rfind(' '))));
  }
  return samples;
}

Script::Samples Script::metric(const std::string& name, const std::string& label) {
  return metric(worker().statuses(), name, label);
}

LogName Script::copy_of(const LogName& log) const {
  return {"B", {scenario.copy_name("A", log.partition.topic), log.partition.partition}};
}

}  // namespace twinlog::simulation
