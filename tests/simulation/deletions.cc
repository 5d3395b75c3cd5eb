#include "tests/simulation/deletions.h"

#include "common/client/topics.h"
#include "tests/simulation/switch_commands.h"

namespace twinlog::simulation {
namespace {

void forget_log(World& world, const LogName& name) {
  world.groups.forget(name);
  // The operator has deleted what a replay wrote, perhaps before it was copied.
  for (const Entry& entry : world.model.logs.at(name).history)
    world.model.records.at(static_cast<std::size_t>(entry.id)).is_given_up |= entry.replays > 0;
  world.model.logs.at(name) = {.first_id = world.model.next_id()};
}

// Nothing else deletes it, so its id stays the same until this has.
Task<bool> try_to_delete(World& world, client::Cluster& cluster, const LogName& name, Uuid& id) {
  const client::TopicLayout layout = co_await cluster.describe_topic(name.partition.topic);
  if (layout.error == protocol::ErrorCode::unknown_topic_or_partition) co_return true;
  client::throw_if_error(layout.error, "describing it");
  if (id.known() && id != layout.id) co_return true;
  if (!std::exchange(id, layout.id).known()) {
    world.model.deleted_topics.insert(id);
    forget_log(world, name);
  }
  std::vector<std::string> topics{name.partition.topic};
  co_await client::delete_topics(cluster, std::move(topics));
  co_return false;
}

Task<> restore_brief_topic(World& world, const LogName& original) {
  world.model.logs.at(original).is_restored = true;
  SwitchCommand command{mirror::Operation::failback, quick_switch};
  command.options.refills = true;
  command.options.choice.topics = {{brief_topic}, {}};
  command.options.ahead = world.ahead();
  co_await insist_on(world, command);
}

}  // namespace

// A request that a faulty broker carries out late could delete the next topic of that name.
Task<> delete_topic(World& world, LogName name) {
  Site& site = world.site(name.site);
  while (std::exchange(site.has_faulty_node, true)) co_await io::sleep_for(Duration{50});
  co_await io::sleep_for(Duration{site.is_cluster() ? 1000 : 1});
  note("{} is deleted on {}", name.partition.topic, name.site);
  client::Cluster cluster{world.client_settings(name.site)};
  Uuid id;
  for (bool is_done = false; !is_done;) {
    try {
      is_done = co_await try_to_delete(world, cluster, name, id);
    } catch (const Error& failure) {
      note("cannot delete it yet: {}", failure.what());
    }
    co_await io::sleep_for(Duration{300});
  }
  site.has_faulty_node = false;
}

void give_up_records(Model& model, const std::string& topic) {
  for (Written& written : model.records) written.is_given_up |= written.origin.partition.topic == topic;
}

Task<> delete_brief_topic(World& world, std::string live_site) {
  const LogName live{live_site, {brief_topic, 0}};
  const LogName copy{"B", {world.scenario.copy_name("A", brief_topic), 0}};
  const bool is_on_a = live_site == "A";
  const bool is_mistake = is_on_a && !world.model.logs.at(copy).history.empty() && dice().percent(35);
  world.has_deleted_topic = true;
  if (!is_mistake) give_up_records(world.model, brief_topic);
  co_await delete_topic(world, live);
  if (is_mistake) co_return co_await restore_brief_topic(world, live);
  // A forced failover can leave it unclear whether the new topic stands in for the old.
  if (dice().percent(50)) {
    world.model.logs.at(live).is_restored = true;
    co_return;
  }
  std::erase_if(world.scenario.topics, [](const TopicPlan& topic) { return topic.name == brief_topic; });
  if (live != copy && dice().percent(50)) co_await delete_topic(world, copy);
}

}  // namespace twinlog::simulation
