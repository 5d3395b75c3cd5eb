// Where groups are put in a topic that is written on both sites.

#include "common/protocol/messages/produce.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

class TwoWayGroups : public Script {
 protected:
  void start_both_sites() {
    scenario.layout = Layout::two_way;
    scenario.keeps_names = true;
    scenario.flows.push_back({"B", "A"});
    start_sites();
    run(provide_topic(world(), "B", scenario.topics.front()));
    world().expect_copies(scenario.topics.front(), "B", "A");
  }

  void commit_on_a(Offset offset) {
    run(commit_offset(world().client_settings("A"), "billing", orders.partition, offset));
  }
  Offset offset_on_b() {
    return run(committed_offset(world().client_settings("B"), "billing", orders.partition));
  }

  // The flow from B keeps its state on A, so this keeps its link from starting.
  std::shared_ptr<void> hold_flow_from_b() {
    return world().network.add_tap([this](Message& message) {
      if (&message.server == &broker("A").host && message.is<protocol::ProduceRequest>() &&
          message.contains("mm2-twinlog.B"))
        message.resets_connection = true;
    });
  }

  const LogName on_b{"B", orders.partition};
};

TEST_F(TwoWayGroups, AGroupIsNotHeldBackByAnOffsetThatTheMirrorGaveIt) {
  scenario.starts_at_latest = true;
  start_both_sites();
  append(orders, 2);
  append(on_b, 2);
  for (Link& link : world().model.links) link.first_owed = world().model.next_id();
  commit_on_a(Offset{2});
  auto hold = hold_flow_from_b();
  start_worker();
  wait_until("the first commit", [&] { return offset_on_b() == Offset{0}; });
  hold.reset();
  wait(seconds{10});

  append(orders, 3);
  commit_on_a(Offset{5});
  wait_until("the group to follow", [&] { return offset_on_b() == Offset{5}; });
}

class TwoWayGroupsAfterRestore : public TwoWayGroups {
 protected:
  TwoWayGroupsAfterRestore() {
    start_both_sites();
    start_worker();
    append(on_b, 2);
    wait_for_copies();
    wait(seconds{5});
  }

  // The group reads on A the copies of three records that B then loses, and replaces.
  Offset offset_on_b_after_restoring(const Broker::Backup& backup) {
    append(on_b, 3);
    wait_until("the copies", [&] { return ids(orders).size() == 5; });
    wait(seconds{5});
    run(worker().stop());
    restore("B", backup);
    append(on_b, 3);
    commit_on_a(Offset{5});
    const auto hold = hold_flow_from_b();
    start_worker();
    wait(seconds{20});
    return offset_on_b();
  }
};

TEST_F(TwoWayGroupsAfterRestore, ReadingTheCopiesOfLostRecordsDoesNotPassThoseInTheirPlace) {
  EXPECT_EQ(offset_on_b_after_restoring(broker("B").back_up()), Offset{2});
}

TEST_F(TwoWayGroupsAfterRestore, NorDoesItIfTheLeaderEpochIsRepeated) {
  const Broker::Backup backup = broker("B").back_up();
  restore("B", broker("B").back_up());
  EXPECT_EQ(offset_on_b_after_restoring(backup), Offset{0});
}

}  // namespace
}  // namespace twinlog::simulation
