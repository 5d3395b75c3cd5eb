#include "tests/simulation/world.h"

#include "common/protocol/messages/offset_commit.h"
#include "common/protocol/messages/offset_fetch.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/files.h"
#include "tests/simulation/flow_runners.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

// A gateway's commit that lands after a switch puts its group ahead on the site that was left.
void watch_late_commits(World& world, const Message& message) {
  constexpr Duration shortest_switch{500};
  if (!world.is_gateway(message.client) || !message.is<protocol::OffsetCommitRequest>()) return;
  const auto [sent, is_new] =
      world.gateway_commits.try_emplace({message.connected, message.header.correlation_id}, steady_now());
  world.may_be_ahead |= world.network.is_blocked(message.client, message.server) ||
                        steady_now() - sent->second > shortest_switch;
}

void watch_commits(World& world, const Message& message) {
  watch_late_commits(world, message);
  if (message.is_request && message.is<protocol::OffsetFetchRequest>()) {
    for (const std::string& group : group_names) {
      if (message.contains(group)) world.offset_fetches[{message.connected, group}] = steady_now();
    }
  }
  if (!message.is_request || !message.is<protocol::OffsetCommitRequest>()) return;
  const auto request = protocol::decode_request<protocol::OffsetCommitRequest>(message.frame);
  for (const auto& topic : request.topics) {
    for (const auto& partition : topic.partitions) {
      const LogName log{world.site_of(message.server)->alias, {topic.name, partition.partition_index}};
      note_detail("{} commits offset {} of {} for {}", message.client.name, partition.committed_offset.value,
                  to_string(log), request.group_id);
      if (world.is_mirror(message.client)) {
        const Instant* looked = mirror::find_in(world.offset_fetches, {message.connected, request.group_id});
        world.groups.check_placement(
            request.group_id, log,
            {partition.committed_offset, steady_now(), looked != nullptr ? *looked : steady_now(),
             world.is_operator(message.client)});
      } else {
        world.groups.note_read(request.group_id, log, partition.committed_offset,
                               partition.committed_leader_epoch);
      }
    }
  }
}

// An application cannot know which site a gateway gives its records to.
void watch_writes(World& world, const Message& message) {
  if (!message.is_request || !message.is<protocol::ProduceRequest>() || !world.is_gateway(message.client))
    return;
  const auto request = protocol::decode_request<protocol::ProduceRequest>(message.frame);
  const auto& topic = request.topic_data.at(0);
  if (topic.name.ends_with(".internal")) return;
  for (const RecordId id :
       ids_in(records::BatchSplitter{topic.partition_data.at(0).records.bytes}.next().value()))
    world.model.records.at(static_cast<std::size_t>(id)).origin.site = world.site_of(message.server)->alias;
}

}  // namespace

World::World(Scenario chosen)
    : scenario(std::move(chosen)),
      loader("mirror.properties", mirror_file(scenario)),
      file(mirror::parse_mirror_file(loader.text(), {})),
      network(scenario.latency) {
  for (const auto& flow : scenario.flows)
    static_cast<void>(loader.load(flow));  // It throws the file's errors.
  model.has_switches = scenario.has_switches;
  limit_flow_memory(scenario.flow_memory);
  for (const SitePlan& plan : scenario.sites) sites.emplace_back(scenario, plan);
  for (int number = 1; number <= scenario.workers; ++number)
    workers.emplace_back(fmt::format("worker{}", number), file);
  for (int number = 1; number <= scenario.gateways; ++number)
    gateways.emplace_back(fmt::format("gateway{}", number), file);
  write_tap = network.add_tap([this](const Message& message) { watch_writes(*this, message); });
  commit_tap = network.add_tap([this](const Message& message) { watch_commits(*this, message); });
}

Site& World::site(const std::string& alias) { return *std::ranges::find(sites, alias, &Site::alias); }

Site* World::site_of(const Host& host) {
  for (Site& site : sites) {
    for (const Broker& broker : site.brokers) {
      if (&broker.host == &host) return &site;
    }
  }
  return nullptr;
}

bool World::is_mirror(const Host& host) const {
  return is_operator(host) ||
         std::ranges::any_of(workers, [&](const WorkerHost& worker) { return &worker.host == &host; });
}

client::SiteSettings World::client_settings(const std::string& alias) const {
  const auto has_site = [&](const mirror::FlowSettings& flow) {
    return flow.source_alias == alias || flow.target_alias == alias;
  };
  const mirror::FlowSettings& flow = *std::ranges::find_if(file.flows, has_site);
  client::SiteSettings settings = flow.source_alias == alias ? flow.source_admin : flow.target_admin;
  settings.connect_timeout = settings.request_timeout = Duration{3000};
  return settings;
}

bool World::is_gateway(const Host& host) const {
  return std::ranges::any_of(gateways, [&](const GatewayHost& gateway) { return &gateway.host == &host; });
}

client::SiteSettings World::gateway_client_settings() const {
  client::SiteSettings settings = client_settings("A");
  settings.bootstrap.clear();
  for (const GatewayHost& gateway : gateways) settings.bootstrap.push_back(gateway.address());
  settings.request_timeout = Duration{10'000};
  return settings;
}

void World::after_step(const Host& host) {
  for (const Site& site : sites) {
    for (const Broker& broker : site.brokers) {
      if (&broker.host == &host) observer.look_at(site, broker);
    }
  }
}

void World::expect_copies(const TopicPlan& topic, const std::string& source, const std::string& target) {
  const bool is_compacted = topic.cleanup == Cleanup::compact;
  for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
    const LogName from{source, {topic.name, partition}};
    const LogName to{target, {scenario.copy_name(source, topic.name), partition}};
    model.logs[from].is_compacted = model.logs[to].is_compacted = is_compacted;
    if (model.find_link(from, to) == nullptr)
      model.links.push_back(
          {.source = from, .target = to, .may_repeat = is_compacted && !scenario.is_exactly_once});
  }
}

Task<> World::wait_while_faulty(Duration time) {
  if (is_faulty) co_await healed.wait_for(time);
}

void World::heal() {
  note("the faults heal");
  is_faulty = false;
  healed.notify();
}

}  // namespace twinlog::simulation
