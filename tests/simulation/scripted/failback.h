#pragma once

// The steps that the tests of a failback share.

#include "common/client/groups.h"
#include "common/client/retry.h"
#include "common/client/transactions.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/deletions.h"
#include "tests/simulation/mirror_maker.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/switch_checks.h"
#include "tests/simulation/switch_commands.h"
#include "tests/simulation/switches.h"
#include "tests/simulation/table_checks.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {

using mirror::Operation;

using MakeBatch = std::function<records::Batch(const records::BatchHeader&)>;

inline Task<> commit_one_batch(client::SiteSettings site, TopicPartition partition, MakeBatch make,
                               std::function<void()> before_commit) {
  const std::string name = "application";
  const Duration timeout{8000};
  client::Cluster cluster{site};
  const auto producer = co_await client::with_retries(client::init_transactions, cluster, name, timeout);
  const std::set<TopicPartition> partitions{partition};
  co_await client::add_to_transaction(cluster, producer, partitions);
  const records::Batch batch =
      make({.transactional = true, .producer = {producer.id, producer.epoch, Sequence{0}}});
  co_await produce_batch(site, partition, batch, name);
  before_commit();
  co_await client::commit_transaction(cluster, producer);
}

inline Task<client::TransactionalProducer> begin_transaction(client::SiteSettings site,
                                                             TopicPartition partition, Duration timeout) {
  const std::string name = "direct";
  client::Cluster cluster{std::move(site)};
  const auto producer = co_await client::with_retries(client::init_transactions, cluster, name, timeout);
  const std::set<TopicPartition> partitions{partition};
  co_await client::add_to_transaction(cluster, producer, partitions);
  co_return producer;
}

class Failback : public Script {
 protected:
  Failback() { scenario.keeps_names = scenario.has_switches = true; }

  void start(Cleanup cleanup = Cleanup::keep) {
    scenario.topics.front().cleanup = cleanup;
    start_sites();
    expect_switches(world(), scenario.topics.front());
    for (const char* key : {"kept", "deleted", "changed"}) write(orders, key, "first");
    start_worker();
    wait_until("the copies", [&] { return ids(copy_of(orders)).size() == 3; });
    wait(seconds{3});
  }

  void command(Operation operation, const std::function<void(mirror::SwitchOptions&)>& change = {}) {
    SwitchCommand command{operation, quick_switch};
    if (change) change(command.options);
    run(insist_on(world(), command));
  }

  void force_failover() {
    command(Operation::failover, [](mirror::SwitchOptions& options) { options.force = true; });
  }

  void fail_back() {
    command(Operation::failback);
    wait(seconds{5});
    EXPECT_EQ(find_unaccounted(world().model), "");
    EXPECT_EQ(find_changed_key(world().model, scenario.copy_name("A", "")), "");
  }

  void rescue_a_record_ahead_of(const std::string& group) {
    start();
    run(commit_offset(world().client_settings("A"), group, orders.partition, Offset{1}));
    wait(seconds{5});
    worker().kill();
    write(orders, "new", "on A");
    force_failover();
    start_worker();
    fail_back();
  }

  // Of the worker's requests to B that hold this text.
  [[nodiscard]] std::shared_ptr<void> delay_write_of(const std::string& text, Duration delay) {
    return world().network.add_tap([this, text, delay](Message& message) {
      if (message.is_request && &message.client == &worker().host && &message.server == &broker("B").host &&
          message.contains(text))
        message.delay = delay;
    });
  }

  // The worker copies a record with this key, and is killed before its progress is stored.
  void copy_without_recording(const std::string& key) {
    const auto tap = hold_back_progress();
    const RecordId id = write(orders, key, "first");
    wait_until("the copy", [&] { return std::ranges::count(ids(copy_of(orders)), id) == 1; });
    worker().kill();
  }

  // A commits a transaction of one record, which is copied, and then loses the commit. The flow is failed
  // over.
  RecordId lose_a_commit() {
    const RecordId id = world().model.next_id();
    Broker::Backup backup;
    const MakeBatch make = [&](const records::BatchHeader& header) {
      return make_batch(orders, 1, {}, header);
    };
    const std::function<void()> back_up = [&] { backup = broker("A").back_up(); };
    run(commit_one_batch(world().client_settings("A"), orders.partition, make, back_up));
    wait(seconds{3});
    command(Operation::failover, [](mirror::SwitchOptions& options) {
      options.force = true;
      options.fences = false;
    });
    restore("A", backup);
    return id;
  }

  mirror::Verdict verify() { return verdict_on(run(run_verify(world(), seconds{20})).value()); }

  void wait_for_cleaning(const LogName& log, RecordId id) { have_cleaned(log, id, "changed"); }

  std::vector<std::string> keys_in(const LogName& log) {
    std::vector<std::string> keys;
    for (const auto& [key, record] : table_in(world().model, world().model.logs.at(log))) keys.push_back(key);
    return keys;
  }

  std::ptrdiff_t count_risks(const std::string& kind) {
    return std::ranges::count(status().risks, kind, &mirror::Risk::kind);
  }

  const LogName orders_on_b{"B", orders.partition};
};

}  // namespace twinlog::simulation
