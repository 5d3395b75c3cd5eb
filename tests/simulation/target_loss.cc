#include "tests/simulation/target_loss.h"

#include "tests/simulation/faults.h"

namespace twinlog::simulation {

Task<> lose_tail_on_target(World& world) {
  const TopicPlan& topic = dice().pick(world.scenario.topics);
  if (topic.cleanup != Cleanup::keep) co_return;
  const TopicPartition copy{world.scenario.copy_name("A", topic.name),
                            dice().between(0, topic.partitions - 1)};
  Site& site = world.site("B");
  while (std::exchange(site.has_faulty_node, true)) co_await io::sleep_for(Duration{50});
  Broker& broker = site.brokers.front();
  if (const std::int64_t size = broker.size_of(first_segment(copy)); size > 0) {
    note("B loses the tail of {}", to_string(copy));
    broker.kill();
    broker.truncate(first_segment(copy), dice().between(size / 2, size - 1));
    co_await io::sleep_for(Duration{2000});
    co_await start_later(world, broker);
  }
  site.has_faulty_node = false;
}

}  // namespace twinlog::simulation
