// One partition on four brokers, under the real rules and real logs, with a seed deciding the order of
// everything. Brokers hear of the metadata late, fetches and their responses are delayed, the controller
// fences whom it likes, processes are killed, and one machine at a time loses what it had not synced. With
// flush.messages=1 any number do, also all at once, and processes die between a write and its sync.

#include <gtest/gtest.h>

#include <random>

#include "common/base/throttle.h"
#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"
#include "engine/replica/follower.h"
#include "engine/replica/isr.h"
#include "engine/settings/settings.h"
#include "tests/unit/support/memory_disk.h"
#include "tests/unit/support/tasks.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using Values = std::map<Offset, std::string>;

const TopicPartition name{"t", 0};
constexpr int broker_count = 4;

struct Fetch {
  BrokerId leader;
  LeaderEpoch epoch;
  BrokerEpoch run;
  LogEnd end;
  std::optional<ReplicaFetchResult> response;
};

struct Node {
  BrokerId id;
  MemoryDisk disk;
  BrokerEpoch run{0};
  bool is_up = false;
  bool may_be_short = false;  // It has lost power, and has not been in sync since.
  bool lost_power = false;
  MetadataImage image;
  std::size_t position = 0;
  std::optional<Partitions> partitions;
  std::shared_ptr<Partition> replica;
  std::vector<std::pair<Appended, std::string>> unacknowledged;
  std::optional<Fetch> fetch;
  std::optional<IsrChange> asked;
  bool is_answered = false;
};

Values values_of(Partition& replica) {
  Values values;
  replica.replay([&](const records::Batch& batch) {
    records::RecordReader reader{batch};
    while (const records::Record* record = reader.next()) values[record->offset] = *record->value;
  });
  return values;
}

class Simulation {
 public:
  Simulation(unsigned seed, bool flushes) : random_(seed), calm_(1 + (seed % 6)), flushes_(flushes) {
    settings_.cluster.zookeeper = "elsewhere";
    for (int number = 0; number < broker_count; ++number) {
      nodes_[static_cast<std::size_t>(number)].id = BrokerId{number};
      start(node(BrokerId{number}));
    }
    NewTopic topic{name.topic, 1, 3, {}, {{"min.insync.replicas", "2"}}};
    if (flushes)
      topic.configs = {{"min.insync.replicas", seed % 2 == 0 ? "1" : "2"}, {"flush.messages", "1"}};
    store(controller_.create_topic(topic));
  }

  void step() {
    if (std::exchange(blackout_is_due_, false)) return black_out();
    Node& any = nodes_[pick(broker_count)];
    const std::size_t dice = pick(200);
    if (dice < 12 && pick(calm_) != 0) return;
    if (dice < 3) return disturb(any);
    if (dice < 12) return govern(any);
    if (!any.is_up) return dice < 40 ? start(any) : void();
    if (dice >= 180 && flushes_) return flush(any);
    if (dice < 30) return learn(any, any.position + 1);
    if (dice < 60) return write(any);
    if (dice < 80) return maintain_followers(any, pick(6) == 0);
    replicate(any);
  }

  // With no more faults, all must come together.
  void heal() {
    is_healing_ = true;
    for (int round = 0; round < 30; ++round) {
      for (Node& each : nodes_) {
        if (!each.is_up) start(each);
        if (!image_.is_active(each.id)) store(controller_.set_state({each.id}, BrokerState::active));
        learn(each, log_.size());
        flush(each);
        maintain_followers(each, false);
        replicate(each);
      }
      elect();
    }
    const PartitionRegistration& registration = *image_.find_partition(name);
    ASSERT_EQ(registration.isr.size(), registration.replicas.size());
    ASSERT_FALSE(registration.is_reassigning());
    for (const BrokerId id : registration.replicas) {
      expect_all_acknowledged(node(id));
      EXPECT_EQ(values_of(*node(id).replica), values_of(*node(registration.leader).replica));
    }
  }

  Values acknowledged;
  int truncations = 0;
  int blackouts = 0;

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }
  Node& node(BrokerId id) { return nodes_[static_cast<std::size_t>(id.value)]; }

  void store(const Decision& decision) {
    ASSERT_TRUE(decision.outcome.ok()) << decision.outcome.message.value_or("");
    if (decision.records.empty()) return;
    for (const MetadataRecord& record : decision.records) image_.apply(record);
    log_.push_back(decision.records);
  }

  void expect_all_acknowledged(Node& holder) {
    const Values held = values_of(*holder.replica);
    EXPECT_TRUE(std::ranges::includes(held, acknowledged))
        << "broker " << holder.id.value << " lacks an acknowledged record";
  }

  void flush(Node& node) {
    if (!node.replica || !node.replica->needs_sync()) return;
    await(node.replica->sync(Log::Sync::data));
    acknowledge(node);
  }

  // An earlier leader's records count too, since a producer's retry or a consumer may be told of them.
  void acknowledge_all_committed(Partition& leader) {
    if (leader.status() != ErrorCode::none || leader.high_watermark().value <= std::ssize(acknowledged))
      return;
    // The moment after a leader has committed what it inherited is the most delicate one.
    blackout_is_due_ |=
        leader.epoch_at(Offset{std::ssize(acknowledged)}) < leader.leader_epoch() && pick(2) == 0;
    const Values held = values_of(leader);
    acknowledged.insert(held.begin(), held.lower_bound(leader.high_watermark()));
  }

  void acknowledge(Node& leader) {
    if (flushes_ && leader.replica) return acknowledge_all_committed(*leader.replica);
    std::erase_if(leader.unacknowledged, [&](const auto& entry) {
      const auto& [appended, value] = entry;
      if (!leader.replica || leader.replica->status(appended.leader_epoch) != ErrorCode::none) return true;
      if (leader.replica->high_watermark() < appended.end_offset) return false;
      EXPECT_TRUE(acknowledged.emplace(appended.base_offset, value).second)
          << "an offset is acknowledged twice";
      return true;
    });
  }

  void learn(Node& learner, std::size_t position) {
    for (; learner.position < std::min(position, log_.size()); ++learner.position) {
      for (const MetadataRecord& record : log_[learner.position]) learner.image.apply(record);
      place(learner);
    }
  }

  void place(Node& holder, bool is_starting = false) {
    const Topic* topic = holder.image.find_topic(name.topic);
    if (topic == nullptr || !holder.partitions) return;
    if (has(topic->at(0).replicas, holder.id)) {
      holder.partitions->open(
          {name, topic->id, resolve_topic(controller_.layers(&topic->overrides)), holder.id, topic->at(0)});
    } else {
      holder.partitions->remove(name);
    }
    if (is_starting) {
      holder.partitions->finish_opening();
      io::run_to_end(holder.partitions->recover());
    }
    holder.replica = holder.partitions->find(name);
    acknowledge(holder);
    if (holder.replica && holder.replica->leads() && holder.position + 1 >= log_.size())
      expect_all_acknowledged(holder);
  }

  void start(Node& stopped) {
    const BrokerEpoch previous = std::exchange(stopped.run, BrokerEpoch{stopped.run.value + 1});
    store(controller_.register_broker({stopped.id, stopped.run}, previous,
                                      !std::exchange(stopped.lost_power, false)));
    learn(stopped, log_.size());
    stopped.partitions.emplace(stopped.disk, DataDirectory::open_all(stopped.disk, {"/data"}),
                               config_.storage, [&stopped](const DirectoryClaim& claim, std::int32_t index) {
                                 return stopped.image.was_removed(claim.topic_id, index, stopped.id,
                                                                  claim.assigned_in);
                               });
    place(stopped, true);
    stopped.is_up = true;
  }

  static void kill(Node& victim) {
    victim.is_up = false;
    victim.replica.reset();
    victim.partitions.reset();
    victim.unacknowledged.clear();
    victim.asked.reset();
    if (victim.fetch && victim.fetch->response) victim.fetch.reset();
  }

  void cut_power(Node& victim) {
    kill(victim);
    victim.disk.lose_power_partly(random_());
    victim.lost_power = true;
  }

  void black_out() {
    ++blackouts;
    for (Node& each : nodes_) cut_power(each);
    for (Node& each : nodes_) start(each);
    elect();
  }

  void disturb(Node& victim) {
    if (victim.replica && pick(3) == 0) return void(await(victim.replica->sync(Log::Sync::checkpoint)));
    kill(victim);
    if (flushes_) {
      if (pick(8) == 0) return black_out();
      if (pick(4) == 0) cut_power(victim);
      return;
    }
    const PartitionRegistration& registration = *image_.find_partition(name);
    for (Node& each : nodes_) {
      const bool is_whole = has(registration.isr, each.id) ||
                            (!has(registration.replicas, each.id) && registration.isr.size() > 1);
      each.may_be_short &= each.lost_power || !is_whole;
    }
    if (pick(2) == 0 || std::ranges::any_of(nodes_, &Node::may_be_short)) return;
    victim.disk.lose_power();
    victim.lost_power = victim.may_be_short = true;
  }

  void elect() {
    store(controller_.elect_leaders([&](const Topic& topic, std::int32_t /*partition*/) {
      LogEnds ends;
      for (const Node& each : nodes_) {
        if (each.replica && image_.is_active(each.id) &&
            each.replica->leader_epoch() == topic.at(0).leader_epoch)
          ends[each.id] = each.replica->rank();
      }
      return ends;
    }));
  }

  void govern(const Node& subject) {
    const std::size_t dice = pick(12);
    if (dice < 2) return store(controller_.set_state({subject.id}, BrokerState::fenced));
    if (dice < 7 && subject.is_up) return store(controller_.set_state({subject.id}, BrokerState::active));
    if (dice < 10) return elect();
    Replicas target;
    for (const Node& each : nodes_) {
      if (each.id != subject.id) target.push_back(each.id);
    }
    std::ranges::shuffle(target, random_);
    const Controller::Step change = [&](PartitionChangeBuilder& rules) {
      return dice == 10     ? rules.reassign(target)
             : pick(2) == 0 ? rules.cancel_reassignment()
                            : rules.elect_preferred();
    };
    Decision decision;
    controller_.change_partition(name, change, decision.records);
    store(decision);
  }

  void write(Node& leader) {
    if (!leader.replica) return;
    const std::string value = std::to_string(++written_);
    records::BatchBuilder builder{{}};
    builder.add({.timestamp = wall_now(), .value = value});
    const Appended appended = leader.replica->append(builder.finish(), SequenceRule::any_start, wall_now());
    if (appended.error == ErrorCode::none) leader.unacknowledged.emplace_back(appended, value);
    acknowledge(leader);
  }

  // One of three stages: asking, the store's taking it, and hearing so.
  void maintain_followers(Node& leader, bool has_short_timeout) {
    if (!leader.asked) {
      if (leader.replica)
        leader.asked =
            propose_isr_change(*leader.replica, has_short_timeout ? Instant::max() : Instant::min());
      leader.is_answered = false;
    } else if (!std::exchange(leader.is_answered, true)) {
      store(controller_.alter_isr({&*leader.asked, 1}));
    } else {
      learn(leader, log_.size());
      if (leader.replica) leader.replica->finish_isr_expansion(leader.asked->joining);
      leader.asked.reset();
      acknowledge(leader);
    }
  }

  std::optional<ReplicaFetchResult> respond(Node& leader, BrokerId follower, const Fetch& fetch) {
    const BrokerRegistration* registration = leader.image.find_broker(follower);
    if (!leader.replica || leader.replica->replica_fetch_status(fetch.epoch) != ErrorCode::none ||
        registration->epoch != fetch.run || !has(leader.replica->spec().registration.replicas, follower)) {
      return std::nullopt;
    }
    Partition& replica = *leader.replica;
    const EpochValidation validation = replica.validate_epoch(fetch.end);
    ReplicaFetchResult result{validation.error, replica.start_offset(), replica.high_watermark(),
                              validation.divergence};
    if (validation.error != ErrorCode::none || validation.divergence.epoch.known()) return result;
    replica.note_fetch({follower, fetch.run, Offset{0}, fetch.end.offset}, registration->is_active(),
                       steady_now());
    acknowledge(leader);
    const Fetched fetched =
        replica.fetch_for_follower(fetch.end.offset, !is_healing_ && pick(2) == 0 ? 1 : 1 << 20, true);
    if (fetched.batches.size > 0) result.batches = fetched.batches.read();
    return result;
  }

  // One of three stages: asking, the leader's answering, and taking the response.
  void replicate(Node& follower) {
    std::optional<Fetch>& fetch = follower.fetch;
    if (fetch && !fetch->response) {
      fetch->response = respond(node(fetch->leader), follower.id, *fetch);
      if (!fetch->response || fetch->run != follower.run) fetch.reset();
    } else if (fetch) {
      truncations += fetch->response->divergence.epoch.known() ? 1 : 0;
      const bool dies = flushes_ && !is_healing_ && pick(10 * calm_) == 0;
      if (dies) follower.disk.fail_after(static_cast<int>(pick(3)));
      if (follower.replica)
        await(apply_replica_fetch(*follower.replica, fetch->epoch, fetch->end, *fetch->response));
      fetch.reset();
      if (dies) kill(follower);
      follower.disk.fail_after({});
    } else if (follower.replica && !follower.replica->leads() && !follower.replica->needs_sync() &&
               follower.replica->spec().registration.leader.known()) {
      fetch = {follower.replica->spec().registration.leader, follower.replica->leader_epoch(), follower.run,
               follower.replica->log_end()};
    }
  }

  std::mt19937 random_;
  std::size_t calm_;  // One fault in this many happens: storms find races, and calm gives records to lose.
  bool flushes_;
  Settings settings_;
  BrokerConfig config_;
  MetadataImage image_;
  Controller controller_{image_, settings_, config_, [] { return Uuid{{1}}; }};
  std::vector<MetadataRecords> log_;
  std::array<Node, broker_count> nodes_;
  int written_ = 0;
  bool is_healing_ = false;
  bool blackout_is_due_ = false;
};

TEST(ReplicationRules, NothingAcknowledgedIsEverLostAndReplicasConverge) {
  std::size_t acknowledged = 0;
  int truncations = 0;
  for (unsigned seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation{seed, false};
    for (int count = 0; count < 3000 && !HasFailure(); ++count) simulation.step();
    simulation.heal();
    acknowledged += simulation.acknowledged.size();
    truncations += simulation.truncations;
  }
  EXPECT_GT(acknowledged, 10'000);
  EXPECT_GT(truncations, 300);
}

TEST(ReplicationRules, WithFlushMessagesOf1NothingAcknowledgedIsLostWhenAllReplicasLosePower) {
  std::size_t acknowledged = 0;
  int blackouts = 0;
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation{seed, true};
    for (int count = 0; count < 3000 && !HasFailure(); ++count) simulation.step();
    simulation.heal();
    acknowledged += simulation.acknowledged.size();
    blackouts += simulation.blackouts;
  }
  EXPECT_GT(acknowledged, 3000);
  EXPECT_GT(blackouts, 200);
}

TEST(Throttle, LetsAnyAmountPassOnceTheLastIsPaidOff) {
  using namespace std::chrono_literals;
  Throttle throttle{0ms};
  const Instant start = Instant{} + 1h;
  throttle.restart_at_rate(100);
  EXPECT_TRUE(throttle.due() <= (start));
  throttle.charge(1000, start);
  throttle.restart_at_rate(100);
  EXPECT_FALSE(throttle.due() <= (start + 9s));
  EXPECT_TRUE(throttle.due() <= (start + 11s));
  throttle.charge(1000, start + 11s);
  throttle.restart_at_rate(50);
  EXPECT_TRUE(throttle.due() <= (start + 11s));
}

}  // namespace
}  // namespace twinlog::engine
